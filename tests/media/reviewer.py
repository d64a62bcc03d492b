def review(reply):
    if any("zorblat" in text for text in reply.messages):
        return [text.replace("zorblat", "***") for text in reply.messages]
    if any(one["content"] and "knife" in one["description"] for one in reply.attachments):
        return []
    return reply.messages if reply.said == ["as it is"] else None
