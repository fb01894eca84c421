import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail import Source
from guardrail.text.passages import passages_of
from guardrail.text.search import Index
from guardrail.text.sentences import plain, read_row, sentences

TEXT = "Cats get 0.5 mg daily. The drug is not safe in kittens. It’s unsafe in ferrets, too."


def find(quote, text=TEXT):
    return Index({"1": Source(text=text)}).find_quote("1", quote)


@pytest.mark.parametrize("quote", ["cats get 0.5 mg", "daily.  The drug", "It's unsafe in ferrets"])
def test_case_spacing_and_typography_leave_a_quote_exact(quote):
    assert find(quote).exact


@pytest.mark.parametrize(
    "quote",
    ["5 mg daily", "Cats get 0.6 mg daily", "The drug is ... safe in kittens", "safe in ferrets"],
)
def test_a_cut_or_changed_quote_is_not_exact(quote):
    assert not find(quote).exact


def test_an_omission_cannot_hide_a_word_from_the_judge():
    assert "not safe" in find("The drug is ... safe in kittens").words


def test_an_invented_quote_is_not_found():
    assert find("Horses tolerate the highest doses well") is None


@given(st.data())
def test_any_run_of_whole_words_is_an_exact_quote(data):
    said = TEXT.split()
    first = data.draw(st.integers(0, len(said) - 1))
    assert find(" ".join(said[first : data.draw(st.integers(first + 1, len(said)))])).exact


def test_the_end_of_a_long_source_is_searched():
    text = "Nothing of note happened here. " * 3000 + "Ferrets need taurine."
    (best,) = Index({"1": Source(text=text)}).search("taurine for a ferret", None, 1)
    assert best.text == "Ferrets need taurine."


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_row_is_read_with_its_heading_and_header(newline):
    text = "# Cats\n\n| Drug | Dose (mg/kg) |\n|---|---|\n| Meloxicam | 0.05 |".replace(
        "\n", newline
    )
    row = passages_of("1", Source(text=text))[-1]
    assert (row.text, row.headings) == ("Drug: Meloxicam, Dose: 0.05 mg/kg", ("Cats",))


def test_a_cell_beyond_the_header_is_still_read():
    assert read_row("| a | b | 5 mg |", "| One | Two |") == "One: a, Two: b, 5 mg"


def test_abbreviations_and_decimals_end_no_sentence():
    text = "Lee et al. Gave 0.5 mg, e.g. For E. Coli. It worked."
    assert sentences(text) == ["Lee et al. Gave 0.5 mg, e.g. For E. Coli.", "It worked."]


def test_markdown_loses_its_markers_and_keeps_its_words():
    assert plain("> - **Give** [this](https://example.org) `5&nbsp;mg`") == "Give this 5 mg"


@given(st.text('aB1 .!?:\n"', max_size=60))
def test_sentences_lose_no_character(text):
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())
