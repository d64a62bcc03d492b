"""Files in a homeserver's media store. In an encrypted room each has a key of its own."""

import asyncio
import io
from urllib.parse import quote

import nio
from nio.crypto.attachments import decrypt_attachment, encrypt_attachment

from app.channels import connector
from app.channels.connector import Photo, VoiceNote
from app.channels.networks.matrix.client import Client
from app.channels.networks.matrix.events import Json
from app.channels.networks.matrix.faults import checked, explained

_LOUDEST = 1024
_MAY_NOT_UPLOAD = "The homeserver does not let her upload files. Ask its admin to allow that."


async def upload(client: Client, file: Photo | VoiceNote, *, is_encrypted: bool) -> Json:
    """Gives the content of a message that holds it."""
    body, secret, media_type = file.content, None, file.media_type
    if is_encrypted:
        body, secret = await asyncio.to_thread(encrypt_attachment, body)
        media_type = "application/octet-stream"
    with explained():
        stored, _ = await client.upload(io.BytesIO(body), media_type, filesize=len(body))
    try:
        url = checked(stored, "its media store").content_uri
    except connector.NoPermissionError:
        raise connector.NoPermissionError(_MAY_NOT_UPLOAD) from None
    return _described(file) | ({"file": secret | {"url": url}} if secret else {"url": url})


def _described(file: Photo | VoiceNote) -> Json:
    """The two fields of MSC3245 make it a voice message, and not a file of sound."""
    content, info = (
        {"body": file.name, "m.mentions": {}},
        {"mimetype": file.media_type, "size": len(file.content)},
    )
    if isinstance(file, Photo):
        return content | {"msgtype": "m.image", "info": info | {"w": file.width, "h": file.height}}
    duration = {"duration": round(1000 * file.seconds)}
    waveform = [round(_LOUDEST * level) for level in file.waveform]
    return content | {
        "msgtype": "m.audio",
        "info": info | duration,
        "org.matrix.msc1767.audio": duration | {"waveform": waveform},
        "org.matrix.msc3245.voice": {},
    }


async def download(client: Client, content: Json) -> bytes:
    try:
        secret = content.get("file")
        server, media_id = (secret or content)["url"].removeprefix("mxc://").split("/")
        path = f"/_matrix/client/v1/media/download/{quote(server, '')}/{quote(media_id, '')}"
        with explained():
            headers = {"Authorization": f"Bearer {client.access_token}"}
            async with await client.send("GET", path, None, headers) as response:
                file = await connector.read_file(response)
        if secret:
            return bytes(
                decrypt_attachment(
                    file, secret["key"]["k"], secret["hashes"]["sha256"], secret["iv"]
                )
            )
    except (KeyError, TypeError, ValueError, AttributeError, nio.EncryptionError):
        raise connector.RefusedError("The file is not as Matrix describes one.") from None
    return file
