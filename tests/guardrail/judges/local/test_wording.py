from guardrail.judges.local.wording import unknown_drug


def test_a_rare_word_may_be_a_drug_unless_it_ends_as_ordinary_nouns_do():
    assert unknown_drug(["premedication", "fenthion"], is_word=lambda _: False) == "fenthion"
