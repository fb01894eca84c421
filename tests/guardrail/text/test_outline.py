from tests.gate_run import Run


def context_of(word, text):
    result = Run()
    result.call("feed", text)
    result.call("end")
    return next(work.context for work in result.waiting if word in work.segment.text)


def test_a_segment_has_every_enclosing_header_and_no_sibling():
    context = context_of("Give", "# Meloxicam\n## Dogs\nOld.\n## Cats\nFirst [1]. Give it [1].")
    assert context.headers == ("Meloxicam", "Cats")
    assert context.preceding.strip() == "First."


def test_an_item_has_its_lead_in_and_its_parents():
    text = "Some words. Never give these:\n\n- Dogs\n  - one\n- Cats\n  - two\n\nAfter."
    assert context_of("two", text).lead_ins == ("Never give these:", "Cats")
    assert context_of("After", text).lead_ins == ()


def test_an_indented_paragraph_keeps_the_item_that_it_stands_under():
    text = "Doses:\n\n1. Dogs\n\n   Give one.\n\n2. Cats\n\n   Give two:\n\n   - or three\n\nAfter."
    assert context_of("two", text).lead_ins == ("Doses:", "Cats")
    assert context_of("three", text).lead_ins == ("Doses:", "Cats", "Give two:")
    assert context_of("After", text).lead_ins == ()


def test_a_row_has_the_header_of_its_own_table():
    text = "| Drug | Dose |\n|--|--|\n| a | 1 |\n\n| Test | Cost |\n|--|--|\n| zz | 2 |\n"
    assert context_of("| a", text).table_header == "| Drug | Dose |"
    assert context_of("zz", text).table_header == "| Test | Cost |"


def test_each_part_of_a_cut_sentence_knows_the_other():
    text = "First. Give 10 mg/kg [1] to dogs only. Then stop."
    assert context_of("Give", text).sentence_after == "to dogs only."
    assert context_of("dogs", text).sentence_before == "Give 10 mg/kg"
    assert [mark.source_ids for mark in context_of("dogs", text).sentence_marks] == [("1",)]


def test_a_closing_list_of_references_is_known():
    text = "Text [1].\n\n## References\n[1] Smith, 2019.\n"
    assert context_of("Smith", text).in_references
    assert not context_of("Text", text).in_references
