from app.adapters.ports import Reply


def review(reply: Reply) -> list[str] | None:
    return [] if any("swordfish" in message for message in reply.messages) else None
