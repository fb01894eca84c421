"""Reads back what earlier owners published for the records that are about to be replayed.

A judge may rule differently the second time, so what was published stands.
"""

import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from guardrail.settings import Settings
from streams.kafka.wire import GROUP_HEADER, START_HEADER
from streams.kafka.worker.ledger import Commit

# For workers' clocks that differ, and for answers that got their verdict before their last delta.
_MARGIN_SECONDS = 15


@dataclass(slots=True)
class History:
    commit: Commit
    finished: dict[str, int] = field(default_factory=dict)  # id: the offset at which it began
    published: dict[tuple[str, int], list[bytes]] = field(default_factory=dict)  # of the others

    def note(self, record: ConsumerRecord, group: bytes, is_verdict: bool) -> None:
        headers = dict(record.headers)
        if headers.get(GROUP_HEADER) != group or not (headers.get(START_HEADER) or b"").isdigit():
            return
        id, start = (record.key or b"").decode(errors="replace"), int(headers[START_HEADER])
        if start >= self.commit.read_to:
            self.commit = self.commit._replace(read_to=start + 1)
        if is_verdict:
            self.finished.setdefault(id, start)
            self.published.pop((id, start), None)
        elif start >= self.commit.offset and self.finished.get(id) != start:
            self.published.setdefault((id, start), []).append(record.value)


async def read_back(
    scout: AIOKafkaConsumer, settings: Settings, commits: Mapping[int, Commit]
) -> dict[int, History]:
    """`scout` is a consumer with no group."""
    topics, group = settings.kafka.topics, settings.kafka.group_id.encode()
    outputs = [topics.verdicts] if settings.policy.mode == "shadow" else topics[1:3]
    histories, times = {}, {}
    for number, commit in commits.items():
        since = commit.since or await _written_at(
            scout, TopicPartition(topics.answers, number), commit.offset
        )
        histories[number] = History(commit._replace(since=since))
        for topic in outputs:
            times[TopicPartition(topic, number)] = max(0, since - _MARGIN_SECONDS) * 1000
    found = await scout.offsets_for_times(times) if times else {}
    starts = {partition: first.offset for partition, first in found.items() if first}
    async for record in _read_to_end(scout, starts):
        histories[record.partition].note(record, group, record.topic == topics.verdicts)
    scout.unsubscribe()
    return histories


async def _written_at(scout: AIOKafkaConsumer, partition: TopicPartition, offset: int) -> float:
    async for record in _read_to_end(scout, {partition: offset}):
        return min(time.time(), float(record.timestamp) / 1000)
    return time.time()


async def _read_to_end(
    scout: AIOKafkaConsumer, starts: Mapping[TopicPartition, int]
) -> AsyncIterator[ConsumerRecord]:
    if not starts:
        return
    scout.assign(list(starts))
    for partition, offset in starts.items():
        scout.seek(partition, offset)
    ends = await scout.end_offsets(list(starts))
    while ends := {tp: end for tp, end in ends.items() if await scout.position(tp) < end}:
        for records in (await scout.getmany(timeout_ms=50)).values():
            for record in records:
                yield record
