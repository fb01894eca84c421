"""Alterations to a worker's process: another release, and sabotage that the checker must find."""

import dataclasses
import time

from guardrail import gate
from streams.kafka.worker import history, ledger


def other_cuts():
    """A release whose segments are two of this one's."""

    class Pairing(gate.Segmenter):
        held = None

        def feed(self, text):
            return self.in_pairs(super().feed(text))

        def close(self):
            pairs = self.in_pairs(super().close())
            return [*pairs, self.held] if self.held else pairs

        def in_pairs(self, segments):
            pairs = []
            for segment in segments:
                if first := self.held:
                    joined = {
                        "text": first.text + segment.text,
                        "ends_sentence": segment.ends_sentence,
                    }
                    pairs.append(dataclasses.replace(first, **joined))
                self.held = (
                    None if first else dataclasses.replace(segment, index=segment.index // 2)
                )
            return pairs

    gate.Segmenter = Pairing


def early_commits():
    """Commits all that was read, done or not."""
    ledger.Ledger.commit = lambda self: ledger.Commit(self.position, time.time(), self.position)


def no_read_back():
    """Replays with no regard for what was published."""
    history.History.note = lambda *_: None
