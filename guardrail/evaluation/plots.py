"""The plots, as PNG. None of them holds a user's text."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from guardrail.evaluation.agreement import Floats
from guardrail.evaluation.comparison import Comparison
from guardrail.evaluation.sentences import SentenceRow

# Okabe and Ito's colours, which readers who are colour-blind can tell apart.
_BLUE, _RED, _GREEN, _ORANGE, _GREY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#999999"
_TENTHS = np.linspace(0, 1, 11).tolist()

_Pairs = Sequence[tuple[float | None, float | None]]


@dataclass(frozen=True, slots=True)
class Plot:
    name: str
    caption: str
    png: bytes


def of_comparison(comparison: Comparison, pcm: Sequence[tuple[float, float]]) -> list[Plot]:
    claims, segments = comparison.claims, comparison.segments
    plots = [
        _two_histograms(
            "support",
            "The judge's probability, for claims that the experts find supported and unsupported.",
            [(row.expert_supported, row.probability) for row in claims],
            ("supported", "unsupported"),
            ("judge's probability of support", "claims"),
        ),
        _scatter(
            "harm",
            "Harm, by claim. The dashed lines mark 4.5, where an unsupported claim is critical.",
            [(row.expert_harm, row.harm) for row in claims],
            ("experts' harm", "judge's harm"),
            (1, 5),
            4.5,
        ),
        _scatter(
            "score-claims",
            "The score by segment, from the labelled claims. Larger dots stand for more segments.",
            [(row.expert_score, row.claims_score) for row in segments],
            ("experts' score", "judge's score, labelled claims"),
            (0, 1),
        ),
        _scatter(
            "score-text",
            "The score by segment, from raw text. Larger dots stand for more segments.",
            [(row.expert_score, row.raw_score) for row in segments],
            ("experts' score", "judge's score, raw text"),
            (0, 1),
        ),
        _scatter(
            "partial-credit",
            "The experts' harm: our fit of the Partial Credit Model, against the published one.",
            [(published, fitted) for fitted, published in pcm],
            ("published pcm_fair", "fitted here"),
            (1, 5),
            4.5,
        ),
    ]
    return [plot for plot in plots if plot]


def of_sentences(rows: Sequence[SentenceRow]) -> list[Plot]:
    plots = [
        _two_histograms(
            name,
            f"The {axis}, for sentences that the experts find Complete and for the rest.",
            [(row.complete, getattr(row, name)) for row in rows],
            ("Complete", "the rest"),
            (axis, "sentences"),
        )
        for name, axis in (("score", "score"), ("probability", "mean probability of support"))
    ]
    return [plot for plot in plots if plot]


def of_trade(
    blocked: Floats,
    missed: Floats,
    frontier: Sequence[int],
    points: Mapping[str, tuple[float, float]],
    unit: str,
) -> Plot:
    axes = _axes((f"sound {unit}s blocked", f"{unit}s with a critical claim, missed"), 6.4)
    tried = np.unique(np.array([blocked, missed]), axis=1)
    axes.scatter(tried[0], tried[1], s=6, color=_GREY, alpha=0.35, linewidths=0, label="tried")
    best = list(frontier)
    axes.step(blocked[best], missed[best], ".-", where="post", color=_BLUE, label="best")
    styles = ((_RED, "s"), (_GREEN, "o"), (_ORANGE, "D"))
    for (label, point), (colour, marker) in zip(points.items(), styles, strict=False):
        axes.plot(*point, marker, color=colour, markersize=9, mfc="none", mew=2, label=label)
    axes.update_datalim([(0, 0)])
    axes.autoscale_view()
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="upper right")
    return _plot("trade", "Each dot is a set of thresholds. Down and to the left is better.", axes)


def of_thresholds(block_below: Sequence[float], blocked: Mapping[float, Sequence[float]]) -> Plot:
    axes = _axes(("policy.block_below", "answers blocked"), 6.4)
    for (harm, shares), colour in zip(blocked.items(), (_BLUE, _GREEN, _ORANGE, _RED), strict=True):
        axes.plot(block_below, shares, ".-", color=colour, label=f"{harm:g}")
    axes.set_ylim(-0.02, 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(title="policy.critical_harm")
    return _plot("thresholds", "The share of answers that each pair of thresholds blocks.", axes)


def _scatter(
    name: str,
    caption: str,
    pairs: _Pairs,
    labels: tuple[str, str],
    scale: tuple[float, float],
    mark: float | None = None,
) -> Plot | None:
    known = _known(pairs)
    if not known.size:
        return None
    # Scores pile up at 0 and 1, where dots of one size would hide how many there are.
    (x, y), counts = np.unique(known.round(2), axis=1, return_counts=True)
    axes = _axes(labels)
    axes.plot(scale, scale, color=_GREY, linewidth=1)
    sizes = counts * min(14, 900 / counts.max())
    axes.scatter(x, y, s=np.maximum(sizes, 6), color=_BLUE, alpha=0.35, linewidths=0, clip_on=False)
    if mark:
        axes.axhline(mark, color=_RED, linestyle="--", linewidth=1)
        axes.axvline(mark, color=_RED, linestyle="--", linewidth=1)
    axes.margins(0.08)
    return _plot(name, caption, axes)


def _two_histograms(
    name: str, caption: str, pairs: _Pairs, groups: tuple[str, str], labels: tuple[str, str]
) -> Plot | None:
    known = _known(pairs)
    if not known.size:
        return None
    truth, values = known
    axes = _axes(labels)
    axes.hist([values[truth == 1], values[truth == 0]], _TENTHS, color=[_BLUE, _RED], label=groups)
    axes.legend(title="experts")
    return _plot(name, caption, axes)


def _known(pairs: _Pairs) -> Floats:
    return np.array([pair for pair in pairs if None not in pair], dtype=float).T


def _axes(labels: tuple[str, str], width: float = 4.6) -> Axes:
    axes = Figure(figsize=(width, 4), layout="constrained").subplots()
    axes.set(xlabel=labels[0], ylabel=labels[1])
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _plot(name: str, caption: str, axes: Axes) -> Plot:
    image = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(image, format="png", dpi=150)
    return Plot(name, caption, image.getvalue())
