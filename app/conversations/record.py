"""Adding a message, from either side, to a conversation."""

from app.conversations import messages, upkeep
from app.conversations.locked import LockedConversation
from app.memory import facts
from app.memory.models import Fact


def add_message(conversation: LockedConversation, message: Fact) -> None:
    """It becomes a fact and an event in the same transaction."""
    facts.append_at_commit(conversation.space, message)
    type_ = "message.received" if message.source == "user" else "message.sent"
    conversation.publish(type_, messages.to_view(message))
    for notice in messages.notices_of([message]):
        conversation.publish("notice", notice)
    upkeep.note_message(conversation)
