"""Replies whose work stops as soon as the caller hangs up, even while nothing is being sent."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, aclosing

from fastapi import Response
from starlette.types import Receive, Scope, Send

# A reverse proxy must not hold the pieces back.
_UNBUFFERED = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
_HEARTBEAT_SECONDS = 10


class WhileListening(Response):
    """Makes a response and sends it. What `make` puts on the stack is closed when either ends."""

    def __init__(self, make: Callable[[AsyncExitStack], Awaitable[Response]]) -> None:
        super().__init__()
        self._make = make

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def reply() -> None:
            async with AsyncExitStack() as stack:
                response = await self._make(stack)
                await response(scope, receive, send)
                # The server says "disconnect" after a whole response too. Closing must finish.
                watch.cancel()

        async def cancel_on_hangup() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            work.cancel()

        work, watch = asyncio.create_task(reply()), asyncio.create_task(cancel_on_hangup())
        try:
            await asyncio.wait([work])
        finally:
            watch.cancel()
            work.cancel()
        if not work.cancelled():
            work.result()


class Streamed(Response):
    """Sends each piece at once, and a heartbeat, since a judge or a model may think for long."""

    def __init__(
        self,
        pieces: AsyncGenerator[bytes, None],
        media_type: str,
        heartbeat: bytes,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self.status_code, self.media_type = 200, media_type
        self.init_headers({**_UNBUFFERED, **(headers or {})})
        self._pieces, self._heartbeat = pieces, heartbeat

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(piece: bytes, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": piece, "more_body": more})

        async def beat() -> None:
            while True:
                await asyncio.sleep(_HEARTBEAT_SECONDS)
                await write(self._heartbeat)

        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        beating = asyncio.create_task(beat())
        try:
            async with aclosing(self._pieces):
                async for piece in self._pieces:
                    await write(piece)
        finally:
            beating.cancel()
        await write(b"", more=False)
