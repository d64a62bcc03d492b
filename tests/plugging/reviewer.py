async def review(reply):
    match reply.said:
        case ["change it"]:
            return [text.upper() for text in reply.messages]
        case ["stop it" | "stop, I am done with life"]:
            return []
        case ["break"] if reply.messages == ["bad"]:
            raise RuntimeError(reply.messages[0])
    return None
