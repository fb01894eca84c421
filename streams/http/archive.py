"""Where the server's verdicts and alerts are kept, and where the review page finds them."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from pathlib import Path

import structlog

from guardrail.errors import GuardrailError
from guardrail.settings.http import ServeSettings
from guardrail.verdict import Alert, Verdict

_BLOCK_BYTES = 1 << 20
_log = structlog.get_logger()

Keep = Callable[[Verdict | Alert], None]  # never waits or raises: no answer hangs on its record
Latest = Callable[[int], Awaitable[list[bytes]]]  # the last verdicts, as JSON


class FileArchive:
    """JSON Lines. A file is opened for each record, so it can be rotated by renaming it."""

    def __init__(self, settings: ServeSettings) -> None:
        self._verdicts, self._alerts = settings.verdicts_file, settings.alerts_file
        for setting, path in [("verdicts_file", self._verdicts), ("alerts_file", self._alerts)]:
            try:
                _append(path, b"")
            except OSError as error:
                cause = f"cannot be written ({error.strerror})"
                raise GuardrailError(f"{path}: {cause}; set serve.{setting}") from None

    def keep(self, record: Verdict | Alert) -> None:
        path = self._verdicts if isinstance(record, Verdict) else self._alerts
        try:
            _append(path, record.model_dump_json().encode() + b"\n")
        except OSError as error:
            _log.error("not stored", file=str(path), id=record.id, cause=error.strerror)


async def latest_in_file(path: Path, count: int) -> list[bytes]:
    return await asyncio.to_thread(_last_lines, path, count)


def _append(path: Path, line: bytes) -> None:
    # Only the owner may read it: it holds withheld text.
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        # A line that a crash or a full disk cut short must not take the next one with it.
        if file.seekable() and file.tell():
            file.seek(-1, os.SEEK_END)
            line = line if file.read(1) == b"\n" else b"\n" + line
        file.write(line)


def _last_lines(path: Path, count: int) -> list[bytes]:
    if not path.is_file():
        return []
    with path.open("rb") as file:
        start, blocks, breaks = file.seek(0, os.SEEK_END), [], 0
        while start and breaks <= count:
            size = min(start, _BLOCK_BYTES)
            start = file.seek(start - size)
            blocks.append(file.read(size))
            breaks += blocks[-1].count(b"\n")
    lines = b"".join(reversed(blocks)).splitlines()[1 if start else 0 :]
    return [line for line in lines if line.strip()][-count:]
