"""How much of a question's evidence reaches the prompt of a real turn."""

from collections.abc import Callable, Sequence
from statistics import mean

from app.text.strings import estimate_tokens
from benchmarks.locomo import Conversation, Question
from benchmarks.searchers import import_history
from benchmarks.timing import meets
from tests.support.api import Chat, Persona
from tests.support.script import Script, reply
from tests.support.scripted_model import ScriptedModel
from tests.support.servers import Server


def measure(server: Server, model: ScriptedModel, conversations: Sequence[Conversation]) -> bool:
    script, shares, sizes = Script(model), [], []
    script["Plan"], script["Selection"] = reply("ok"), {"indexes": list(range(10))}
    for conversation in conversations:
        persona = Persona.create(server, display_name=conversation.persona)
        chat = persona.chat(user_name=conversation.user)
        import_history(chat, conversation.messages)
        for question in conversation.questions:
            shares.append(share_in_prompt(chat, conversation, question, script.last_prompt))
            sizes.append(estimate_tokens(script.last_prompt()))
    model.calls.clear()
    print(f"Prompts of {mean(sizes):.0f} estimated tokens on average, and {max(sizes)} at most")
    return meets("evidence in the prompt", mean(shares), least=0.90)


def share_in_prompt(
    chat: Chat, conversation: Conversation, question: Question, last_prompt: Callable[[], str]
) -> float:
    """A message counts only if its whole text is there."""
    sent = chat.send(question.text, wait=60)
    prompt = _plain(last_prompt())
    # Erased, so that no question meets an earlier one.
    for message in (sent["message"], *sent["replies"]):
        chat.persona.delete(f"/facts/{message['id']}", conversation_id=chat.id, erase=True)
    wanted = (message for message in conversation.messages if message.id in question.evidence)
    return sum(_plain(message.text) in prompt for message in wanted) / len(question.evidence)


def _plain(text: str) -> str:
    """Her own messages are shown as JSON."""
    return " ".join(text.replace("\\n", " ").replace("\\", "").split())
