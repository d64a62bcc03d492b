"""Chat exports, written as their apps write them."""

import io
import json
import zipfile
from datetime import UTC, datetime, timedelta

START = datetime(2023, 6, 13, 21, 25, tzinfo=UTC)


def send_export(chat, export, wait=30, **query):
    content = export.encode() if isinstance(export, str) else export
    path = f"{chat.path}/history/file"
    return chat.server.http.post(path, content=content, params=query | {"wait": wait})


def whatsapp(*said, start=START):
    """Each is `Name: text`, a minute after the last."""
    times = (start + timedelta(minutes=number) for number in range(len(said)))
    return "".join(f"{at:%d/%m/%Y, %H:%M} - {one}\n" for at, one in zip(times, said, strict=True))


def long_whatsapp(count):
    return whatsapp(*(f"{('Kim', 'Mira')[n % 2]}: line {n}" for n in range(count)))


def telegram_message(id_, sender, text, **fields):
    at = START + timedelta(seconds=id_)
    dates = {"date": f"{at + timedelta(hours=2):%FT%T}", "date_unixtime": f"{at.timestamp():.0f}"}
    who = {"from": sender, "from_id": f"user{sum(map(ord, sender or ''))}"}
    return {"id": id_, "type": "message", **dates, **who, "text": text} | fields


def telegram_chat(name, id_, *messages):
    return {"name": name, "type": "personal_chat", "id": id_, "messages": list(messages)}


def discord_message(id_, name, content, **fields):
    author = {"id": str(len(name)), "name": f"{name.lower()}_01", "nickname": name, "isBot": False}
    timestamp = f"2023-06-13T23:25:{id_:02}.120+02:00"
    own = {"id": str(id_), "type": "Default", "timestamp": timestamp, "content": content}
    return own | {"author": author, "attachments": []} | fields


def discord_channel(*messages):
    channel = {"id": "77", "type": "DirectTextChat", "name": "Mira"}
    return json.dumps({"guild": {"id": "0"}, "channel": channel, "messages": list(messages)})


def chatgpt_node(parent, role, *parts, at=None, **fields):
    content = {"content_type": "text", "parts": list(parts)}
    time = None if at is None else START.timestamp() + at
    message = {"author": {"role": role}, "create_time": time, "content": content}
    return {"parent": parent, "message": message | {"recipient": "all", "metadata": {}} | fields}


def chatgpt_conversation(title, current, **nodes):
    mapping = {"root": {"parent": None, "message": None}} | nodes
    head = {"title": title, "create_time": START.timestamp()}
    return head | {"mapping": mapping, "current_node": current, "id": f"id-of-{title}"}


def jsonl(*lines):
    return "\n".join(map(json.dumps, lines))


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()
