import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guardrail.text.segmenter import Segmenter
from tests.segmenter_rules import PIECES, check_segmenter, segments_of


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=40).map("".join),
    st.lists(st.integers(1, 9), min_size=1, max_size=3),
)
def test_segments_tile_any_text_however_it_is_chunked(text, sizes):
    check_segmenter(text, sizes)


@pytest.mark.parametrize(
    ("citation", "source_ids", "excerpt"),
    [
        ('["so it is"](s1)', "s1", "so it is"),
        ('["so"](s1:L47)', "s1", "so"),
        ('["so"](s1:L2-L5)', "s1", "so"),
        ('["so"](s1#L47)', "s1", "so"),
        ("[“so”](s1)", "s1", "so"),
        ('["so"](s9)', "s9", "so"),
        ('["one ... two … three"](s1)', "s1", "one ... two … three"),
        ('["it [the drug] is **safe** [3]. So"](s1)', "s1", "it [the drug] is **safe** [3]. So"),
        ('["the "best" (so far)"](s1)', "s1", 'the "best" (so far)'),
        ('["two\nlines"](s1)', "s1", "two\nlines"),
        ("[1]", "1", None),
        ("[1][2]", "1 2", None),
        ("[1] [2]", "1 2", None),
        ("[1], [2]", "1 2", None),
        ("[1, 2]", "1 2", None),
        ("[1;2]", "1 2", None),
        ("[1-3]", "1 2 3", None),
        ("[1–3, 7]", "1 2 3 7", None),
        ("[^1]", "1", None),
        ("[s1]", "s1", None),
        ("[s1-s2]", "s1 s2", None),
        ("[s1:L4]", "s1", None),
        ("[Source 1]", "1", None),
        ("[1](https://example.org/a)", "1", None),
    ],
)
def test_each_form_of_citation_ends_a_segment(citation, source_ids, excerpt):
    first, second = segments_of(*f"It is so {citation}. Next")
    assert (first.text, second.text) == (f"It is so {citation}. ", "Next")
    assert [name for mark in first.marks for name in mark.source_ids] == source_ids.split()
    assert first.marks[0].excerpt == excerpt
    assert first.prose.replace(",", "") == "It is so. "


@pytest.mark.parametrize(
    "text",
    [
        *(
            "In [2019] it was",
            "Vitamin [B12] is",
            "He said [sic] so",
            "An [] empty",
            "Up [1-900] x",
        ),
        *("Give [5] mg/kg now", "Give [5]\u00a0mg now", "Give [10-20] mL now", "Give [0.5] now"),
        *('Use ["a", "b"] here', "See [the label](https://example.org) now"),
    ],
)
def test_brackets_that_cite_nothing_stay_in_the_prose(text):
    (segment,) = segments_of(text)
    assert (segment.marks, segment.prose) == ((), text)


@pytest.mark.parametrize(
    "text", ['So ["give 5 mg', 'So ["give 5 mg"](s1', 'So ["a"]()', 'So ["a"](give 50 mg/kg).']
)
def test_a_citation_that_is_not_closed_on_a_source_is_marked_and_stays_in_the_prose(text):
    (segment,) = segments_of(text)
    assert [mark.unclosed for mark in segment.marks] == [True]
    assert segment.prose == text


def test_an_unclosed_citation_does_not_swallow_the_next_paragraph():
    assert len(Segmenter().feed('So ["give\n\nNext [1]. More')) == 2


@pytest.mark.parametrize(
    "parts",
    [
        ["One [1]. ", "Two [2]."],
        ["One.[1] ", "Two.[2]"],
        ["One [1].[2] ", "Two"],
        ["One (so [1]). ", "Two"],
        ["**One [1].** ", "Two"],
        ["One. Two.\n\n", "Three"],
        ["One\r\n\r\n", "Two"],
        ["# Dose [1] here\n", "Text"],
        ["Give:\n", "- one\n  more\n", "  * two\n", "10. three"],
        ["| a [1]. | b [2] |\n", "|---|---|\n", "| c | d |\n", "Text"],
        ["**Dose**\n", "Text"],
        ["Dose\n====\n", "Text"],
        ["Give\n0.5 mg, or\n-5 mg"],
    ],
)
def test_where_whole_sentences_are_cut(parts):
    segments = segments_of("".join(parts))
    assert [segment.text for segment in segments] == parts
    assert all(segment.ends_sentence for segment in segments)


@pytest.mark.parametrize(
    "parts",
    [
        ["Give 10 mg/kg [1] ", "to dogs only."],
        ["Give 10 mg/kg [1], ", "but not to cats."],
        ["Give 10 mg/kg [1]\n", "to dogs only."],
        ["Smith et al. [1] ", "found none."],
        ["Give 5 mg p.o. [1] ", "(dogs only)."],
        ["Give it [1]... ", "if at all."],
        ["Not 5 [1] ", ".5 mg."],
    ],
)
def test_a_citation_in_mid_sentence_does_not_end_the_sentence(parts):
    segments = segments_of("".join(parts))
    assert [(s.text, s.ends_sentence) for s in segments] == [(parts[0], False), (parts[1], True)]


def test_a_segment_is_cut_at_the_space_after_its_stop():
    segmenter = Segmenter()
    assert segmenter.feed("Give 0.") == segmenter.feed("5 mg [1].") == []
    assert [segment.text for segment in segmenter.feed(" ")] == ["Give 0.5 mg [1]. "]
