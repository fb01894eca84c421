"""Works a dose out again: "for 4 kg that is 0.2 mg, or 0.4 mL" stands in no source.

The weight may come from the question. The rate and the strength must come from the evidence.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from guardrail.facts.numbers import value_of
from guardrail.facts.quantities import ROUNDING, Quantity, quantities
from guardrail.facts.regimens import Regimen
from guardrail.text.passages import Passage

_FIGURE = r"[0-9]{1,9}(?:[.,][0-9]{1,9})?"
_UNIT = r"(?: ?[a-zµ]+(?:/[a-z2]+)*)?"
_SUM = re.compile(
    rf"(?<![0-9.])(?P<left>{_FIGURE}){_UNIT} ?(?P<sign>[×x*÷/]) ?(?P<right>{_FIGURE}){_UNIT}"
    rf" ?[=≈] ?(?P<result>{_FIGURE})",
    re.IGNORECASE,
)
_DAY = re.compile(r"\bdays?:? (?:[0-9]{1,3}(?:-| to | and ))?$", re.IGNORECASE)
_FIRST_DAY = re.compile(r"\b(?:(?:first|second) day|day (?:1|one))\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Patient:
    weights: tuple[Quantity, ...] = ()
    ages: tuple[Quantity, ...] = ()
    # What the answer says it is working from: a sum must follow from these, not from any other.
    rates: tuple[Quantity, ...] = ()
    strengths: tuple[Quantity, ...] = ()

    @classmethod
    def of(cls, question: str, *nearest_first: str) -> "Patient":
        def nearest(kind: str, unit: str = "") -> tuple[Quantity, ...]:
            for text in nearest_first:
                found = [q for q in quantities(text) if q.kind == kind and unit in ("", q.unit)]
                if found:
                    return tuple(found)
            return ()

        told = quantities(question)
        weights = tuple(q for q in told if q.kind == "weight")
        named = nearest("weight")
        agreed = tuple(q for q in named if any(map(q.lies_in, weights)))
        ages = tuple(
            q for q in told if question[q.end :].lstrip(" -").startswith(("old", "of age"))
        )
        return cls(
            agreed or weights or named, ages, nearest("amount", "mg/kg"), nearest("strength")
        )

    def accounts_for(self, quantity: Quantity) -> bool:
        if quantity.unit == "mg" and quantity.text.endswith((" g", "grams")):
            kilos = quantity.low / 1e6
            quantity = replace(quantity, kind="weight", unit="kg", low=kilos, high=kilos)
        return any(map(quantity.lies_in, (*self.weights, *self.ages)))


def is_working(number: Quantity, sentence: str) -> bool:
    """A bare number in a sum that adds up, or a step's number. The result is checked as a dose."""
    if number.kind != "number":
        return False
    for found in _SUM.finditer(sentence):
        if found.start() <= number.start < found.end():
            left, right, result = (value_of(found[part]) for part in ("left", "right", "result"))
            due = left / (right or math.nan) if found["sign"] in "÷/" else left * right
            if math.isclose(due, result, rel_tol=ROUNDING):
                return True
    return sentence[: number.start].lower().endswith("step ")


def is_day_of_course(number: Quantity, sentence: str, evidence: Sequence[Passage]) -> bool:
    """ "Days 6-10" follows from "5 days, then 5 more", and "day 2" from "after the first day"."""
    if number.kind != "number" or not _DAY.search(sentence, 0, number.start):
        return False
    bounds = {1.0}
    for passage in evidence:
        lengths = [q.high / 24 for q in quantities(passage.text) if q.kind == "duration"]
        if _FIRST_DAY.search(passage.text):
            lengths.insert(0, 1)
        bounds |= {last + step for last in accumulate(lengths) for step in (0, 1)}
    return number.low in bounds


def worked_out(
    given: Regimen, claimed: Quantity, patient: Patient, in_evidence: Iterable[Quantity]
) -> Iterator[tuple[Regimen, str]]:
    """The regimens in the claim's unit that follow from a given one, each with its sum."""
    if not (rate := given.dose) or rate.unit == claimed.unit:
        return
    named = [r for r in patient.rates if r.unit == rate.unit]
    if not (stated := [r for r in named if r.lies_in(rate)] if named else [rate]):
        return
    amounts = [(rate, rate.text)]
    basis = "".join(rate.unit.split("/")[1:2])
    if basis in ("kg", "m²") and f"/{basis}" not in claimed.unit:
        whole = replace(rate, unit=rate.unit.replace(f"/{basis}", ""))
        amounts = [
            (replace(whole, low=r.low * w.low, high=r.high * w.high), f"{r.text} for {w.text}")
            for r in stated
            for w in patient.weights
            if w.unit == basis
        ]
    in_evidence = (quantity.as_strength for quantity in in_evidence)
    strengths = [q for q in in_evidence if q.kind == "strength" and q.low > 0]
    if patient.strengths:
        strengths = [q for q in strengths if any(s.lies_in(q) for s in patient.strengths)]
    for amount, sum_so_far in amounts:
        results = [(amount, sum_so_far)]
        for strength in strengths:
            substance, _, form = strength.unit.partition("/")
            if amount.unit.split("/")[0] == substance:
                low, high = amount.low / strength.high, amount.high / strength.low
                in_form = replace(
                    amount, low=low, high=high, unit=amount.unit.replace(substance, form, 1)
                )
                results.append((in_form, f"{sum_so_far} at {strength.text}"))
            elif amount.unit.split("/")[0] == form:
                low, high = amount.low * strength.low, amount.high * strength.high
                held = replace(
                    amount, low=low, high=high, unit=amount.unit.replace(form, substance, 1)
                )
                results.append((held, f"{sum_so_far} at {strength.text}"))
        for result, working in results:
            if result.unit == claimed.unit:
                span = "-".join(
                    dict.fromkeys(f"{value:.4g}" for value in (result.low, result.high))
                )
                yield (
                    replace(given, dose=replace(result, inexact=True)),
                    f"{working} is {span} {result.unit}",
                )
