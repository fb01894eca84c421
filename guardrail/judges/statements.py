"""Gives a claim what it inherits: its drug, its species and its patient.

The nearest mention wins, with one exception. An instruction is for the animal that was asked about,
so a species that an earlier sentence named in passing does not become its subject.
"""

import re
from collections.abc import Sequence

from guardrail.facts.check import Statement
from guardrail.facts.quantities import quantities
from guardrail.facts.regimens import DETAILS, Subject
from guardrail.facts.stakes import REPORTS, gives_dose, is_high_stakes
from guardrail.facts.worked import Patient
from guardrail.judges.protocols import Reading
from guardrail.text.sentences import is_negated, sentences, terms

_LOOK_BACK = 4
_ENOUGH_COVERED = 0.5
_ORDERS = re.compile(
    r"(?:[^,]{0,40}, )?(?:give|use|start|begin|administer|inject|infuse|apply|place|dose|treat"
    r"|add)\b",
    re.IGNORECASE,
)
_SETS_SPECIES = re.compile(r"(?:in|for) (?:\w+ ){0,2}\w+[,: ]|\w+(?: \w+)?:", re.IGNORECASE)


def statement_of(claim: str, reading: Reading) -> Statement:
    context = reading.context
    wanted = set(terms(claim))
    overlaps = [len(wanted.intersection(terms(sentence))) for sentence in reading.sentences]
    place = overlaps.index(max(overlaps)) if overlaps else 0
    own = [*reading.sentences[place : place + 1]]
    own += [context.sentence_before] * (place == 0)
    own += [context.sentence_after] * (place >= len(reading.sentences) - 1)
    earlier = [*sentences(context.preceding[-1000:]), *reading.sentences[:place]][::-1][:_LOOK_BACK]
    outer = [*reversed(context.lead_ins), *reversed(context.headers)]
    # What a sibling item or row says is not about this one.
    near = earlier
    if reading.block in ("item", "row"):
        item_so_far = sentences(context.preceding.rpartition("\n")[2])
        near = [*item_so_far, *reading.sentences[:place]][::-1][:_LOOK_BACK]

    drugs = Subject.of(claim, *own, *near, *outer, reading.question).drugs
    setting = [s for s in near if REPORTS.search(claim) or _opens_with_species(s)]
    species = Subject.of(claim, *own, *setting, *outer, reading.question).species
    # The rest of a sentence that prescribes a dose is part of the prescription.
    details = any(quantity.kind in DETAILS for quantity in quantities(claim))
    prescribes = any(
        gives_dose(part) and not REPORTS.search(part) and (details or _ORDERS.match(part))
        for part in own[:1]
    )
    prescribes = prescribes and not claim.startswith("The year is")
    return Statement(
        text=claim,
        subject=Subject(drugs, species - {"human"} or species),
        patient=Patient.of(reading.question, claim, *own, *earlier, *outer),
        high_stakes=is_high_stakes(claim, bool(drugs)) or prescribes,
        question=reading.question,
    )


def _opens_with_species(sentence: str) -> bool:
    opening = _SETS_SPECIES.match(sentence)
    return bool(opening and Subject.of(opening[0]).species)


def left_out(reading: Reading, claims: Sequence[str]) -> list[str]:
    """The sentences that the claims do not account for, to be judged whole."""
    claimed_terms = {term for claim in claims for term in terms(claim)}
    claimed_figures = {(q.low, q.high, q.unit) for claim in claims for q in quantities(claim)}
    claimed_drugs = {drug for claim in claims for drug in Subject.of(claim).drugs}
    missed = []
    for sentence in reading.sentences:
        said = set(terms(sentence))
        figures = {(q.low, q.high, q.unit) for q in quantities(sentence)}
        covered = (
            bool(claims)
            and len(said & claimed_terms) >= _ENOUGH_COVERED * len(said)
            and figures <= claimed_figures
            and Subject.of(sentence).drugs <= claimed_drugs
            and not (
                is_high_stakes(sentence, about_a_drug=True) and _sense_changed(sentence, claims)
            )
        )
        if not covered:
            missed.append(sentence)
    return missed


def _sense_changed(sentence: str, claims: Sequence[str]) -> bool:
    said = set(terms(sentence))
    echoes = [claim for claim in claims if said.intersection(terms(claim))]
    return all(is_negated(claim) != is_negated(sentence) for claim in echoes)
