def review(reply):
    if any(one["content"] and "knife" in one["description"] for one in reply.attachments):
        return []
    if reply.said == ["no pictures"]:
        return [text for text in reply.messages if not text.startswith("(sends a photo: ")]
    if reply.said == ["something else"]:
        return ["let's talk about something else"]
    return [text.replace("zorblat", "***") for text in reply.messages]
