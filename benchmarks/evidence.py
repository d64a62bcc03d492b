"""How much of a question's evidence reaches the prompt of a real turn."""

from collections.abc import Sequence
from statistics import mean

from app.kit.text import estimate_tokens
from benchmarks.locomo import Conversation
from benchmarks.searchers import import_history
from benchmarks.timing import meets
from tests.support.api import Persona
from tests.support.script import Script, reply
from tests.support.scripted_model import ScriptedModel
from tests.support.servers import Server


def measure(server: Server, model: ScriptedModel, conversations: Sequence[Conversation]) -> bool:
    """A message counts only if its whole text is there."""
    script, shares, sizes = Script(model), [], []
    script["Plan"], script["Selection"] = reply("ok"), {"indexes": list(range(10))}
    for conversation in conversations:
        persona = Persona.create(server, display_name=conversation.persona)
        chat = persona.chat(user_name=conversation.user)
        import_history(chat, conversation.messages)
        texts = {message.id: _plain(message.text) for message in conversation.messages}
        for question in conversation.questions:
            sent = chat.send(question.text, wait=60)
            sizes.append(estimate_tokens(script.last_prompt()))
            prompt = _plain(script.last_prompt())
            shares.append(mean(id_ in texts and texts[id_] in prompt for id_ in question.evidence))
            # Erased, so that no question meets an earlier one.
            for message in (sent["message"], *sent["replies"]):
                persona.delete(f"/facts/{message['id']}", conversation_id=chat.id, erase=True)
    model.calls.clear()
    print(f"Prompts of {mean(sizes):.0f} estimated tokens on average, and {max(sizes)} at most")
    return meets("evidence in the prompt", mean(shares), least=0.88)


def _plain(text: str) -> str:
    """Her own messages are shown as JSON."""
    return " ".join(text.replace("\\n", " ").replace("\\", "").split())
