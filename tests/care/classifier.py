"""A classifier to plug in, which knows one phrase and can be made to fail."""

import asyncio


async def classify(text):
    if "[raise]" in text:
        raise RuntimeError("the classifier is down")
    if "[hang]" in text:
        await asyncio.Event().wait()
    return "goodbye letters" in text
