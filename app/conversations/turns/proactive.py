"""Messages that the persona starts by itself, under the conversation's policy."""

from datetime import timedelta

from app.availability.outlook import load_outlook
from app.conversations.store.holding import ConversationRef
from app.conversations.turns.admission import admit
from app.conversations.turns.check_in_times import DAY, next_check_in

_LOOK_AGAIN_AFTER = timedelta(days=1)


async def check_in(ref: ConversationRef) -> None:
    async with ref.lock() as conversation:
        row, now = conversation.row, conversation.now
        if any(turn.is_gathering or turn.is_under_way for turn in conversation.open_turns):
            row.check_in_at = None  # The end of that turn sets it again.
            return
        row.check_in_at = next_check_in(row, conversation.settings, now)
        if row.check_in_at is None or row.check_in_at > now:
            return
        online_at = (await load_outlook(conversation.space, ref.id)).online_at
        if online_at != now or conversation.space.persona.status != "ready":
            row.check_in_at = (
                online_at if online_at and online_at > now else now + _LOOK_AGAIN_AFTER
            )
            return

        # Counted before it is written, so that a failing model cannot make it try for ever.
        row.unanswered_openers += 1
        row.opener_times = [*(at for at in row.opener_times if now - at < DAY), now]
        row.check_in_at = None
        await admit(conversation, conversation.new_turn("proactive"))
