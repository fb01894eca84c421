"""Writes the reader's events as OpenAI's completion, or as its chunks."""

import json
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from guardrail.answer import Preamble
from guardrail.errors import GuardrailError
from guardrail.events import DoneEvent, ReaderEvent, SegmentEvent
from guardrail.settings import Settings
from streams.http.judging import Judging
from streams.http.problems import Problem, problem
from streams.http.proxy.chat_request import ChatRequest
from streams.http.proxy.generation import Generation

Json = dict[str, Any]


class Completion:
    def __init__(
        self,
        chat: ChatRequest,
        preamble: Preamble,
        generation: Generation,
        judging: Judging,
        settings: Settings,
    ) -> None:
        self._chat, self._preamble, self._generation = chat, preamble, generation
        self._judging, self._settings = judging, settings
        self._created = int(time.time())

    async def whole(self) -> bytes:
        async with aclosing(self._events()) as stream:
            *segments, done = [event async for event in stream]
        assert isinstance(done, DoneEvent)
        if failure := self._failure(done):
            raise failure
        released = [event for event in segments if isinstance(event, SegmentEvent)]
        calls = self._tool_calls(done)
        text = "".join(event.text for event in released) + self._notice(done, bool(released))
        message = {"role": "assistant", "content": text or (None if calls else "")}
        choice = {"message": message | ({"tool_calls": calls} if calls else {})}
        note = _note(done) | {
            "segments": [e.model_dump(include={"action", "text"}) for e in released]
        }
        reply = self._reply("chat.completion", choice, note, self._finish_reason(done))
        return json.dumps(reply | self._usage()).encode()

    async def chunks(self) -> AsyncGenerator[bytes, None]:
        note: Json = {"id": self._preamble.id, "action": "pass"}
        yield _event(self._chunk({"role": "assistant", "content": ""}, note))
        after_text = False
        try:
            async with aclosing(self._events()) as stream:
                async for event in stream:
                    if isinstance(event, SegmentEvent):
                        after_text = True
                        yield _event(self._chunk({"content": event.text}, _note(event)))
                    else:
                        for chunk in self._ending(event, after_text):
                            yield _event(chunk)
                        if failure := self._failure(event):
                            raise failure
        except Problem as failure:
            yield _event(failure.body.model_dump())
        else:
            yield b"data: [DONE]\n\n"

    async def _events(self) -> AsyncGenerator[ReaderEvent, None]:
        if not await self._generation.has_answer():
            mode = self._settings.policy.mode
            yield DoneEvent(id=self._preamble.id or "", mode=mode, action="pass")
            return
        gated = self._judging.stream(self._preamble, self._generation.text())
        try:
            async with aclosing(gated):
                while not isinstance(event := await anext(gated), DoneEvent):
                    yield event
        except GuardrailError as error:
            raise problem(503, "unavailable", str(error)) from None
        yield event  # the reader does not wait for the verdict to be stored

    def _ending(self, done: DoneEvent, after_text: bool) -> list[Json]:
        if not (finish_reason := self._finish_reason(done)):
            return []
        note, delta = _note(done), {}
        if notice := self._notice(done, after_text):
            delta["content"] = notice
        calls = [{"index": n} | call for n, call in enumerate(self._tool_calls(done))]
        chunks = [self._chunk({"tool_calls": calls}, note)] if calls else []
        last, usage = self._chunk(delta, note, finish_reason), self._usage()
        if usage and self._chat.wants_usage_chunk:
            return [*chunks, last, last | {"choices": []} | usage]
        return [*chunks, last | usage]

    def _finish_reason(self, done: DoneEvent) -> str | None:
        if done.action == "block":
            return "content_filter"
        return None if self._generation.failure else self._generation.finish_reason

    def _failure(self, done: DoneEvent) -> Problem | None:
        """The generator's, unless the gate had already blocked for a reason of its own."""
        failure = self._generation.failure
        if done.action == "block" and "aborted" not in done.codes:
            return None
        if not failure:
            message = "the answer took too long; raise limits.answer_seconds or silence_seconds"
            return None if self._finish_reason(done) else problem(504, "incomplete", message)
        # Once there is text, a generator's own message may quote it.
        cause = failure.body.error
        told = cause.model_copy(update={"message": "the generator failed in mid-answer"})
        return Problem(failure.status, told.model_copy(update={"param": None}))

    def _tool_calls(self, done: DoneEvent) -> list[Json]:
        return [] if done.action == "block" else self._generation.tool_calls

    def _notice(self, done: DoneEvent, after_text: bool) -> str:
        if not (done.message and self._settings.proxy.block_message_in_content):
            return ""
        return f"\n\n{done.message}" if after_text else done.message

    def _usage(self) -> Json:
        return {"usage": usage} if (usage := self._generation.usage) else {}

    def _chunk(self, delta: Json, note: Json, finish_reason: str | None = None) -> Json:
        return self._reply("chat.completion.chunk", {"delta": delta}, note, finish_reason)

    def _reply(self, kind: str, choice: Json, note: Json, finish_reason: str | None) -> Json:
        return {
            "id": f"chatcmpl-{self._preamble.id}",
            "object": kind,
            "created": self._created,
            "model": self._generation.model or self._chat.model or "",
            "choices": [{"index": 0, **choice, "logprobs": None, "finish_reason": finish_reason}],
            "guardrail": note,
        }


def _note(event: ReaderEvent) -> Json:
    return event.model_dump(include={"id", "action", "score", "codes", "message"})


def _event(data: Json) -> bytes:
    # In ASCII, so that no client takes U+2028 for the end of a line.
    return f"data: {json.dumps(data)}\n\n".encode()
