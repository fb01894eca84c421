"""What holds for the segmenter on any text. The property test and the fuzzer both check it."""

from itertools import cycle

from guardrail.text.outline import Outline
from guardrail.text.segmenter import Segmenter

SOURCE_IDS = {"1", "s1", "a b"}
PIECES = [
    *("[1]", "[s1]", "[1, 2]", "[1-3]", "[^1]", "[a b]", "[1](https://x.org)", "[2]: "),
    *('["', '"](', '"](s1)', '"](s1:L2-L5)', '["so"](s1)', "[“", "”](s1#L4)", "[", "]", "(", ")"),
    *("\n", "\n\n", "\r\n", "\r", " ", "  ", "\t", "\u00a0", "\u2028", "\ufeff", "\u200b"),
    *("# ", "### ", "- ", "1. ", "  * ", "• ", "| ", " |\n", "|---|", "**", "__", "\n===", "\n---"),
    *(".", ". ", "...", "。", "?", ",", ":", "'", '"', "…", "```", "> ", "&amp;", "<br>"),
    *("Give", "dogs", "0.5", ".5", " mg", "mg/kg", "et al.", "References", "é", "猫", "🐈", "²"),
]


def in_chunks(text, sizes):
    position = 0
    for size in cycle(sizes):
        if position >= len(text):
            return
        yield text[position : position + size]
        position += size


def segments_of(*chunks, source_ids=SOURCE_IDS):
    segmenter = Segmenter(source_ids)
    segments = []
    for chunk in chunks:
        segments += segmenter.feed(chunk)
        draft = segmenter.draft()
        assert draft is None or draft.index == len(segments)
    return segments + segmenter.close()


def check_segmenter(text, sizes):
    segments = segments_of(text)
    assert "".join(segment.text for segment in segments) == text
    assert segments_of(*in_chunks(text, sizes)) == segments
    outline, position = Outline(), 0
    for index, segment in enumerate(segments):
        assert (segment.index, segment.start) == (index, position)
        assert segment.text
        position = segment.end
        edges = [edge for mark in segment.marks for edge in (mark.start, mark.end)]
        assert [0, *edges, len(segment.text)] == sorted([0, *edges, len(segment.text)])
        assert all(segment.text[mark.start] == "[" for mark in segment.marks)
        # The gate waits for the rest of a sentence, so there must be one, in the same block.
        following = None if segment.ends_sentence else segments[index + 1]
        assert following is None or not following.opens_block
        outline.place(segment, following)
