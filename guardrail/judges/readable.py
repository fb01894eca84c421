"""Turns a segment into the sentences that assert something. Nothing else escapes the judge."""

import textwrap

from guardrail.facts.stakes import gives_dose
from guardrail.judges.boilerplate import is_boilerplate, is_label, names_columns
from guardrail.judges.replies import spelt_out
from guardrail.text.outline import Context
from guardrail.text.segmenter import Segment
from guardrail.text.sentences import cells, is_rule, plain, read_row, sentences

_LONGEST_SENTENCE = 1000


def assertions(segment: Segment, context: Context, question: str) -> list[str]:
    if segment.block == "row":
        if not context.table_header and names_columns(cells(segment.prose)):
            return []
        found = [] if is_rule(segment.prose) else [read_row(segment.prose, context.table_header)]
    else:
        found = sentences(plain(segment.prose))
    is_heading = segment.block == "header" or (segment.block == "row" and not context.table_header)
    said = []
    for place, whole in enumerate(found):
        if not any(map(str.isalnum, whole)):
            continue
        parts = [whole]
        if len(whole) > _LONGEST_SENTENCE:
            parts = textwrap.wrap(whole, _LONGEST_SENTENCE, break_on_hyphens=False)
        for sentence in parts:
            said += spelt_out(sentence, question) if not gives_dose(sentence) else []
            # Half a sentence is boilerplate only if the whole is.
            before = context.sentence_before if place == 0 else ""
            after = context.sentence_after if place == len(found) - 1 else ""
            in_full = " ".join(filter(None, (before, sentence, after)))
            names_a_topic = (is_heading or in_full.endswith(":")) and is_label(in_full, question)
            if not (names_a_topic or is_boilerplate(in_full, question)):
                said.append(sentence)
    return said
