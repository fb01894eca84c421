"""JSON logs on standard error, ours and the libraries' alike, with no clinical text."""

import logging
import time
import traceback

import structlog
from structlog.typing import EventDict, Processor

_TALKATIVE = ("aiokafka", "faust", "mode", "httpx", "httpx2", "openai", "huggingface_hub")
_REPEAT_SECONDS = 10


def log_as_json(level: int = logging.INFO) -> None:
    stamps: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        _without_exception_text,
    ]
    render = structlog.processors.JSONRenderer()
    handler = logging.StreamHandler()
    handler.addFilter(_Seldom())
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processor=render, foreign_pre_chain=[structlog.stdlib.add_logger_name, *stamps]
        )
    )
    logging.basicConfig(handlers=[handler], level=level, force=True)
    logging.captureWarnings(True)
    for name in _TALKATIVE:  # at lower levels they print whole records and requests
        logging.getLogger(name).setLevel(max(level, logging.WARNING))
    structlog.configure(
        processors=[*stamps, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(handler.stream),
        cache_logger_on_first_use=True,
    )


def _without_exception_text(_: object, __: str, event: EventDict) -> EventDict:
    """An exception's message could quote an answer. Its type and its frames cannot."""
    given = event.pop("exc_info", None)
    if isinstance(error := given[1] if isinstance(given, tuple) else given, BaseException):
        frames = traceback.extract_tb(error.__traceback__)
        event["exception"] = type(error).__name__
        event["frames"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        event["event"] = str(event["event"]).partition("\n")[0]  # asyncio quotes it below
    return event


class _Seldom(logging.Filter):
    """Through an outage aiokafka repeats each complaint ten times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._next_at: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place, now = (record.pathname, record.lineno), time.monotonic()
        if record.name.startswith("aiokafka"):
            if now < self._next_at.get(place, 0):
                return False
            self._next_at[place] = now + _REPEAT_SECONDS
        return True
