from collections.abc import Callable
from functools import partial
from typing import Any

import discord
from discord.gateway import DiscordWebSocket
from discord.http import Route
from yarl import URL

from app.channels.connector import Host


class Client(discord.Client):
    """It passes on what it hears, and reaches the channel's own API, which the library cannot."""

    def __init__(self, host: Host, hear: Callable[..., None], *, reads_content: bool) -> None:
        wanted = discord.Intents(
            guilds=True, messages=True, reactions=True, message_content=reads_content
        )
        self._hear, self._api = hear, host.base_url
        super().__init__(
            intents=wanted,
            max_messages=None,
            allowed_mentions=discord.AllowedMentions.none(),
            connector=host.connect_to(self._api or Route.BASE),
        )
        if self._api:
            self.http.request = partial(self._request, self.http.request)  # type: ignore[method-assign]
            self.http.ws_connect = partial(self._connect, self.http.ws_connect)  # type: ignore[method-assign]

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        self._hear(event, *args)

    async def _request(self, request: Any, route: Route, **more: Any) -> Any:
        base = URL(str(self._api))
        base = base if base.path.strip("/") else base.with_path(URL(Route.BASE).path)
        route.url = route.url.replace(Route.BASE, str(base), 1)
        return await request(route, **more)

    async def _connect(self, connect: Any, url: str, **more: Any) -> Any:
        if URL(url).host == DiscordWebSocket.DEFAULT_GATEWAY.host:
            own = (await self.http.request(Route("GET", "/gateway/bot")))["url"]
            url = str(URL(own).with_query(URL(url).query))
        return await connect(url, **more)

    @property
    def own_id(self) -> str:
        return str(self.user and self.user.id)
