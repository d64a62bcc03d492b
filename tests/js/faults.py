"""Counts the steps of a round as it passes them, and makes one of them go wrong.

A step is named like "request 2". It "fails", hangs until the round "is cancelled" or "times out",
or goes on while the round "goes stale".
"""

import asyncio
from types import SimpleNamespace

import httpx


class Faults(httpx.AsyncHTTPTransport):
    def __init__(self):
        super().__init__()
        self.begin()

    def begin(self, fault=None, forged=None, strike=None):
        self.fault, self.forged, self.strike, self.passed = fault, forged, strike, []

    async def reach(self, name):
        step = f"{name} {sum(one.startswith(name) for one in self.passed) + 1}"
        self.passed.append(step)
        if self.fault and step == self.fault["at"]:
            if self.fault["how"] == "fails":
                raise RuntimeError(f"{step} failed.")
            self.strike(self.fault["how"])
            if self.fault["how"] != "goes stale":
                await asyncio.Event().wait()

    async def handle_async_request(self, request):
        if not request.url.path.startswith("/npcs/"):
            return await super().handle_async_request(request)
        try:
            await self.reach("request")
        except RuntimeError:
            return httpx.Response(500, text="Bad gateway")
        response = await super().handle_async_request(request)
        if not self.forged:
            return response
        await response.aread()
        answer = response.json()
        if (verdict := answer.get("instruction", answer)).get("signature"):
            verdict |= self.forged
        return httpx.Response(200, json=answer)

    def before(self, name, work):
        async def call(*given):
            await self.reach(name)
            return await work(*given)

        return call

    def embedder(self, embed):
        loop = asyncio.get_running_loop()

        def on_its_thread(text):
            asyncio.run_coroutine_threadsafe(self.reach("embedder"), loop).result()
            return embed(text)

        return on_its_thread

    def memory(self, engine):
        """It writes one memory at a time, so that a batch can be left half stored."""

        async def store(npc_id, memories):
            for memory in memories:
                await engine.store(npc_id, [memory])
                await self.reach("store")

        plain = {name: getattr(engine, name) for name in ("all", "replace", "npc_ids")}
        return SimpleNamespace(**plain, recall=self.before("recall", engine.recall), store=store)
