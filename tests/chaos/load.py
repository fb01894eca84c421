"""The answers: live readers on GateClient, and producers that get the protocol wrong."""

import asyncio
import json
import random
import time
from dataclasses import dataclass, field

from streams.kafka.outbox import partition_of
from tests.kafka_wire import delta, events

KINDS = {
    "clean": 540,
    "mixed": 350,  # with claims that are critical, risky, or judged differently each time
    "wordy": 2,  # its verdict is too large for the broker
    "whole": 20,
    "repeat": 20,
    "drop": 15,
    "conflict": 10,
    "abandon": 10,
    "reuse": 10,
    "garbage": 13,
    "tombstone": 10,
}
UNREADABLE = ("garbage", "tombstone")
FAULTY = ("wordy", "repeat", "drop", "conflict", "abandon", "reuse", *UNREADABLE)
_WORDS = ["", "", "", "", "", "RISKY ", "FICKLE ", "FICKLE ", "FICKLE ", "CRITICAL ", "FAILS "]
_GARBAGE = [
    b"{",
    b"\xff\x00",
    b"[]",
    b'{"type": "x"}',
    b'{"text": 1}',
    b'"%s"' % (b"\\t" * 480_000),
]


@dataclass
class Sent:
    id: str
    kind: str
    partition: int
    text: str  # all that a reader may get
    began: float = field(default_factory=time.monotonic)
    heard: list = field(default_factory=list)  # (when, event), by a live reader

    @property
    def is_live(self):
        return self.kind in ("clean", "mixed", "wordy")

    @property
    def is_done(self):
        return bool(self.heard) and self.heard[-1][1].type == "done"


class Load:
    def __init__(self, kafka, client, producer, seed, pause):
        self._kafka, self._client, self._producer = kafka, client, producer
        self._seed, self._pause = seed, pause
        self.sent, self.writers, self.readers = [], [], []
        self.may_abandon = True

    async def run(self, rate, is_enough):
        began = time.monotonic()
        while not is_enough():
            self._add_answer(len(self.sent))
            await asyncio.sleep(began + len(self.sent) / rate - time.monotonic())
        await asyncio.gather(*self.writers)

    def _add_answer(self, number):
        chance = random.Random(f"{self._seed} {number}")
        # Each kind comes at least once, however short the run.
        drawn = chance.choices(list(KINDS), KINDS.values())[0]
        kind = list(KINDS)[number] if number < len(KINDS) else drawn
        kind = "drop" if kind == "abandon" and not self.may_abandon else kind
        words = {"mixed": _WORDS, "wordy": ["WORDY "]}.get(kind, [""])
        count = 2 if kind == "wordy" else chance.randint(3, 9)
        text = "".join(
            f"Claim c{number}x{n} {chance.choice(words)}holds [1]. " for n in range(count)
        )
        pieces, at = [], 0
        while at < len(text):
            pieces.append(text[at : (at := at + chance.randint(1, 20))])
        id = f"a{number}"
        sent = Sent(id, kind, partition_of(id.encode(), self._kafka.partitions), text)
        self.sent.append(sent)
        if sent.is_live:
            self.writers.append(written := asyncio.get_running_loop().create_future())
            self.readers.append(asyncio.create_task(self._read(sent, pieces, written)))
        else:
            values = _spoil(sent, pieces, chance)
            self.writers.append(asyncio.create_task(self._write(sent, values)))

    async def _read(self, sent, pieces, written):
        async def generate():
            try:
                for piece in pieces:
                    await asyncio.sleep(self._pause)
                    yield piece
            finally:
                written.set_result(None)

        async for event in self._client.stream(generate(), id=sent.id):
            sent.heard.append((time.monotonic(), event))

    async def _write(self, sent, values):
        for value in values:
            await asyncio.sleep(self._pause)
            value = json.dumps(value).encode() if isinstance(value, dict) else value
            topic = self._kafka.topics.answers
            stored = await self._producer.send(topic, value, sent.id.encode(), sent.partition)
        await stored


def _spoil(sent, pieces, chance):
    """The records of an answer that has no live reader. It trims `sent.text` to what may leave."""
    good = events(sent.id, *pieces)
    seq = chance.randint(1, len(pieces))
    if sent.kind in ("drop", "conflict", "abandon"):
        before = "".join(pieces[: seq - 1 if sent.kind == "drop" else seq])
        sent.text = before[: before.rfind(". ") + 2] if ". " in before else ""
    return {
        "whole": [{"id": sent.id, "text": sent.text}],
        "repeat": good[: seq + 1] + good[chance.randint(0, seq) :],
        "drop": good[:seq] + good[seq + 1 :],
        "conflict": [*good[: seq + 1], delta(sent.id, seq, "Other. "), *good[seq + 1 :]],
        "abandon": good[: seq + 1],
        "reuse": good + events(sent.id, "Another answer [1]."),
        "garbage": [chance.choice(_GARBAGE)],
        "tombstone": [None],
    }[sent.kind]
