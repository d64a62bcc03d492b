"""Which addresses a webhook or a channel may reach. No URL may open a private network."""

import asyncio
import socket
from collections.abc import Collection
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import aiohttp
from yarl import URL

from app.kit.errors import InvalidError

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
_LOOKUP_SECONDS = 3


class PrivateAddressError(OSError):
    pass


def advice(setting: str) -> str:
    return f"is private. To allow it, name its host in {setting}."


def is_public(address: str) -> bool:
    try:
        parsed = ip_address(address)
    except ValueError:  # Such as "2130706433", which the system would take for 127.0.0.1.
        return False
    if isinstance(parsed, IPv6Address):
        translated = IPv4Address(parsed.packed[-4:]) if parsed in _NAT64 else None
        if inner := parsed.ipv4_mapped or parsed.sixtofour or translated:
            return is_public(str(inner))
        return parsed in _GLOBAL_UNICAST and parsed.is_global
    return parsed.is_global and not parsed.is_multicast


def is_trusted(url: str, private_hosts: Collection[str]) -> bool:
    return (URL(url).raw_host or "") in {host.lower().strip("[]") for host in private_hosts}


async def check_url(url: str, private_hosts: Collection[str], field: str, setting: str) -> None:
    """An early and clear refusal. A name can change, so each connection is checked again."""
    if is_trusted(url, private_hosts):
        return
    with suppress(OSError, UnicodeError):  # Its DNS may not be set up yet.
        async with asyncio.timeout(_LOOKUP_SECONDS):
            loop = asyncio.get_running_loop()
            found = await loop.getaddrinfo(URL(url).raw_host, None, type=socket.SOCK_STREAM)
        if not all(is_public(str(info[4][0])) for info in found):
            raise InvalidError("private_address", f"{field}: its address {advice(setting)}")


def connect_to(url: str, private_hosts: Collection[str], limit: int = 0) -> aiohttp.TCPConnector:
    """A connector that reaches only public addresses, unless the URL's host is trusted."""
    factory = None if is_trusted(url, private_hosts) else _public_socket
    return aiohttp.TCPConnector(limit=limit, socket_factory=factory)


def was_private(error: BaseException | None) -> bool:
    return error is not None and (
        isinstance(error, PrivateAddressError) or was_private(error.__cause__)
    )


def _public_socket(target: aiohttp.AddrInfoType) -> socket.socket:
    """Check the address as it is connected to, after the name has been resolved."""
    family, kind, protocol, _, address = target
    if not is_public(str(address[0])):
        raise PrivateAddressError
    return socket.socket(family, kind, protocol)
