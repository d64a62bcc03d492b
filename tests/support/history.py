"""Long histories."""

from datetime import timedelta


def seed_history(chat, texts, start=None, **options):
    """Messages from the user and the persona in turn, a minute apart, ending a day ago."""
    start = start or chat.server.now() - timedelta(days=1, minutes=len(texts))
    rows = [
        {
            "role": ("user", "persona")[number % 2],
            "text": text,
            "sent_at": (start + timedelta(minutes=number)).isoformat(),
        }
        for number, text in enumerate(texts)
    ]
    for first in range(0, len(rows), 1000):
        body = {"messages": rows[first : first + 1000], **options}
        assert chat.post("/history", body, wait=120)["searchable"]
