"""Facts and recall as tests use them."""


def lesson(statement, *messages, about="user", **fields):
    return {"about": about, "statement": statement, "messages": list(messages or [0]), **fields}


def lessons(*found):
    return {"facts": list(found)}


def memories(persona, conversation_id="u1", **query):
    return persona.all("/facts", kind="persona.memory", conversation_id=conversation_id, **query)


def statements(facts):
    return [fact["statement"] for fact in facts]


def recalled(persona, query, conversation_id="u1", limit=10):
    body = {"query": query, "conversation_id": conversation_id, "limit": limit}
    return statements(persona.post("/recall", body)["items"])


def add_fact(persona, statement, conversation_id="u1", **fields):
    body = {"statement": statement, "conversation_id": conversation_id}
    return persona.post("/facts", body | fields)


def past(text, sent_at="2023-05-07T12:00:00Z", role="user", **fields):
    return {"role": role, "text": text, "sent_at": sent_at, **fields}
