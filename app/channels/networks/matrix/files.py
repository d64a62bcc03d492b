"""Files in a homeserver's media store. In an encrypted room each has a key of its own."""

from urllib.parse import quote

import nio
from nio.crypto.attachments import decrypt_attachment

from app.channels import connector
from app.channels.networks.matrix.client import Client
from app.channels.networks.matrix.events import Json
from app.channels.networks.matrix.faults import explained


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
