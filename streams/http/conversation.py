"""The WebSocket: the contract's input events come in, and the reader's events go out.

Answers may interleave. Each that is named gets one `done`, unless the socket closes first, which
aborts those that are open. A message that cannot be used gets an `error`, and the rest go on.
"""

import asyncio
from collections import OrderedDict
from contextlib import suppress
from typing import Any

import orjson
from fastapi import WebSocket, WebSocketDisconnect
from pydantic import TypeAdapter, ValidationError

from guardrail.answer import Answer, Id, Preamble, new_id
from guardrail.errors import GuardrailError, explain
from guardrail.events import Delta, End, InputEvent, MoreSources, Start
from guardrail.settings import Settings
from guardrail.verdict import Code
from streams.http.judging import Judging
from streams.http.relay import Relay, blocked

_EVENTS: dict[str, type[InputEvent]] = {
    "start": Start,
    "sources": MoreSources,
    "delta": Delta,
    "end": End,
}
_ID: TypeAdapter[str] = TypeAdapter(Id)
_REMEMBERED_IDS = 10_000


async def converse(socket: WebSocket, judging: Judging, settings: Settings) -> None:
    await socket.accept()
    conversation = _Conversation(socket, judging, settings)
    try:
        while (message := await socket.receive())["type"] == "websocket.receive":
            await conversation.hear(message.get("text") or message.get("bytes") or "")
    finally:
        await conversation.close()


class _Conversation:
    def __init__(self, socket: WebSocket, judging: Judging, settings: Settings) -> None:
        self._socket, self._judging, self._settings = socket, judging, settings
        self._open: dict[str, Relay] = {}
        self._done: OrderedDict[str, None] = OrderedDict()
        self._tasks: set[asyncio.Task[None]] = set()

    async def hear(self, message: str | bytes) -> None:
        fields = None
        try:
            for event in _events_in(fields := orjson.loads(message)):
                if not await self._take(event):
                    break
        except orjson.JSONDecodeError as error:
            await self._refuse(None, f"not valid JSON: {error}")
        except ValidationError as error:
            await self._refuse(_id_in(fields), explain(error))
        except GuardrailError as error:
            await self._refuse(_id_in(fields), str(error))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _take(self, event: InputEvent) -> bool:
        most = self._settings.serve.answers_per_socket
        if event.id in self._done:
            # Deltas that were under way at a block are no mistake.
            if isinstance(event, Start):
                await self._refuse(event.id, "this id was used before; give each answer its own")
        elif relay := self._open.get(event.id):
            relay.take(event)
        elif not isinstance(event, Start):
            await self._refuse(event.id, 'this answer had no "start"')
        elif len(self._open) >= most:
            cause = f"{most} answers are open on this socket; raise serve.answers_per_socket"
            await self._refuse(event.id, cause, "too_large")
        else:
            self._open[event.id] = Relay(event, self._settings)
            self._tasks.add(task := asyncio.create_task(self._answer(event.id)))
            task.add_done_callback(self._tasks.discard)
        return event.id in self._open

    async def _answer(self, id: str) -> None:
        async def send(event: dict[str, Any]) -> None:
            if event["type"] == "done":
                self._finish(id)
            await self._send(event)

        await self._open[id].run(self._judging, send)

    async def _refuse(self, id: str | None, message: str, code: Code = "incomplete") -> None:
        await self._send({"type": "error", "id": id, "message": message})
        if id and id not in self._open and id not in self._done:
            self._finish(id)
            await self._send(blocked(id, code, self._settings).model_dump())

    def _finish(self, id: str) -> None:
        self._open.pop(id, None)
        self._done[id] = None
        if len(self._done) > _REMEMBERED_IDS:
            self._done.popitem(last=False)

    async def _send(self, event: dict[str, Any]) -> None:
        # The receiving loop learns of a closed socket too, and ends the conversation.
        with suppress(WebSocketDisconnect, RuntimeError):
            await self._socket.send_text(orjson.dumps(event).decode())


def _events_in(fields: object) -> list[InputEvent]:
    if not isinstance(fields, dict):
        raise GuardrailError("a message must be one JSON object")
    if (kind := fields.get("type")) is None:
        answer = Answer.model_validate(fields)
        id = answer.id or new_id()
        preamble = {name: getattr(answer, name) for name in Preamble.model_fields}
        start = Start.model_validate(preamble | {"id": id})
        return [start, Delta(id=id, seq=1, text=answer.text), End(id=id, seq=2)]
    if not isinstance(kind, str) or kind not in _EVENTS:
        raise GuardrailError('"type" must be start, sources, delta or end')
    return [_EVENTS[kind].model_validate(fields)]


def _id_in(fields: object) -> str | None:
    try:
        return _ID.validate_python(fields.get("id")) if isinstance(fields, dict) else None
    except ValidationError:
        return None
