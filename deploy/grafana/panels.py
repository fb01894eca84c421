"""The kinds of query and of panel that the dashboard is made of."""

from collections.abc import Mapping
from typing import TypeVar

from grafana_foundation_sdk.builders import (
    bargauge,
    common,
    dashboard,
    prometheus,
    stat,
    timeseries,
)
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as models

Panel = TypeVar("Panel", stat.Panel, bargauge.Panel, timeseries.Panel)

SOURCE = models.DataSourceRef(type_val="prometheus", uid="${datasource}")
JOB = 'job=~"$job"'
COLOURS = {
    "pass": "green",
    "flag": "yellow",
    "redact": "purple",
    "block": "red",
    "aborted": "gray",
    "harm 5": "red",
    "harm 4": "orange",
    "harm 3": "yellow",
    "harm 2": "blue",
    "harm 1": "gray",
}


def series(metric: str, *matchers: str) -> str:
    return f"guardrail_{metric}{{{', '.join((JOB, *matchers))}}}"


def rate(metric: str, *matchers: str, by: str = "") -> str:
    return f"sum by ({by}) (rate({series(metric, *matchers)}[$__rate_interval]))"


def count(metric: str, *matchers: str, by: str = "") -> str:
    """Events in the time range.

    `increase` misses what a series held at its first scrape: a new worker's or a new generator's
    first claims. So a series that began in the range, and has not been reset, counts whole.
    """
    of = series(metric, *matchers)
    return (
        f"sum by ({by}) ((max_over_time({of}[$__range])"
        f" unless last_over_time({of}[1h] offset $__range) unless resets({of}[$__range]) > 0)"
        f" or increase({of}[$__range]))"
    )


def count_by_value(metric: str, *matchers: str) -> str:
    return count(f"metadata_{metric}", 'key="$key"', *matchers, by="value")


def quantile(share: float, histogram: str, by: str = "le") -> str:
    return f"histogram_quantile({share}, {rate(f'{histogram}_bucket', by=by)})"


def _filled(panel: Panel, title: str, about: str, queries: Mapping[str, str], unit: str) -> Panel:
    panel.title(title).description(about).datasource(SOURCE).unit(unit).min(0)
    for letter, (legend, expression) in zip("ABCD", queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(letter).expr(expression).legend_format(legend)
        panel.with_target(query.range() if isinstance(panel, timeseries.Panel) else query.instant())
    return panel


def _thresholds(base: str, steps: Mapping[float, str]) -> dashboard.ThresholdsConfig:
    return (
        dashboard.ThresholdsConfig()
        .mode(models.ThresholdsMode.ABSOLUTE)
        .steps([models.Threshold(None, base), *map(models.Threshold, steps, steps.values())])
    )


def _last_value() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])


def figure(title: str, about: str, query: str, unit: str = "short", alarm: str = "") -> stat.Panel:
    """One number. `alarm` is its colour when it is not 0."""
    return (
        _filled(stat.Panel(), title, about, {title: query}, unit)
        .decimals(0 if unit == "short" else 2)
        .reduce_options(_last_value())
        .graph_mode(options.BigValueGraphMode.NONE)
        .thresholds(_thresholds("green", {0.5: alarm}) if alarm else _thresholds("text", {}))
        .span(4)
        .height(4)
    )


def ranking(title: str, about: str, query: str, unit: str) -> bargauge.Panel:
    return (
        _filled(bargauge.Panel(), title, about, {"{{value}}": query}, unit)
        .decimals(0 if unit == "short" else 2)
        .display_name("${__field.labels.value}")  # or a lone bar would have no name
        .reduce_options(_last_value())
        .orientation(options.VizOrientation.HORIZONTAL)
        .display_mode(options.BarGaugeDisplayMode.BASIC)
        .thresholds(_thresholds("blue", {}))
        .span(6)
        .height(8)
    )


def graph(title: str, about: str, queries: Mapping[str, str], unit: str) -> timeseries.Panel:
    legend = common.VizLegendOptions().show_legend(True)
    return (
        _filled(timeseries.Panel(), title, about, queries, unit)
        .legend(legend.placement(options.LegendPlacement.BOTTOM))
        .span(8)
        .height(8)
    )


def stack(title: str, about: str, legend: str, query: str) -> timeseries.Panel:
    """Events a minute, in the colours of their action or harm."""
    panel = graph(title, about, {legend: f"60 * {query}"}, "short").fill_opacity(60)
    for name, colour in COLOURS.items():
        fixed = models.DynamicConfigValue("color", {"mode": "fixed", "fixedColor": colour})
        panel.override_by_name(name, [fixed])
    return panel.stacking(common.StackingConfig().mode(options.StackingMode.NORMAL))
