"""Fuzzes the segmenter, and the outline behind it. Run by `make fuzz`."""

import sys

import atheris

with atheris.instrument_imports(include=["guardrail.text"]):
    from tests.segmenter_rules import PIECES, check_segmenter


def try_input(data):
    # Each byte stands for a piece of syntax, so that a mutation can make a whole citation.
    sizes, body = [size % 23 + 1 for size in data[:3]], data[3:]
    text = "".join(chr(byte) if byte < 128 else PIECES[byte % len(PIECES)] for byte in body)
    check_segmenter(text, sizes or [1])


if __name__ == "__main__":
    atheris.Setup(sys.argv, try_input)
    atheris.Fuzz()
