"""Prints the Grafana dashboard. `make dashboard` writes it to dashboards/guardrail.json."""

from grafana_foundation_sdk.builders import (
    bargauge,
    dashboard,
    stat,
    timeseries,
)
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as models
from panels import (
    SOURCE,
    count,
    count_by_value,
    figure,
    graph,
    quantile,
    ranking,
    rate,
    series,
    stack,
)


def harm_panels() -> list[stat.Panel | timeseries.Panel]:
    finished = count("outcomes_total", 'outcome!="aborted"')
    blocked = count("outcomes_total", 'outcome="block"')
    # A group has only its own mode's series. `or` gives 0 while it is up, and no data otherwise.
    none = f"0 * {count('critical_claims_total')}"
    released = count("critical_claims_total", 'released="true"', 'mode!="shadow"')
    withheld = count("critical_claims_total", 'released="false"')
    shadowed = count("critical_claims_total", 'mode="shadow"')
    return [
        figure(
            "Critical claims released",
            "Unsupported claims of harm 5 that an enforcing gate let through. Each one pages.",
            f"{released} or {none}",
            alarm="red",
        ),
        figure(
            "Critical claims in shadow",
            "Found in shadow mode, which withholds nothing.",
            f"{shadowed} or {none}",
            alarm="orange",
        ),
        figure("Critical claims withheld", "Blocked or redacted.", withheld),
        figure("Answers", "Answers that have a verdict.", count("answers_total")),
        figure(
            "Blocked",
            "Leaves out answers that the reader or the generator stopped.",
            f"{blocked} / {finished}",
            "percentunit",
        ),
        figure(
            "Mean score",
            "The share of claims that are supported, weighted by harm.",
            f"{count('answer_score_sum')} / {count('answer_score_count')}",
            "none",
        ),
        stack(
            "Answers a minute, by action",
            "Aborted: stopped by the reader or the generator. In shadow: what would have happened.",
            "{{outcome}}",
            rate("outcomes_total", by="outcome"),
        ),
        stack(
            "Unsupported claims a minute, by harm",
            "5 is direct harm to the patient; 1 is nothing clinical.",
            "harm {{harm}}",
            rate("claims_total", 'supported="false"', by="harm"),
        ),
        graph(
            "Score",
            "By default an answer is flagged under 0.8 and blocked under 0.5.",
            {
                "mean": f"{rate('answer_score_sum')} / {rate('answer_score_count')}",
                "lowest tenth": quantile(0.1, "answer_score"),
            },
            "none",
        ).max(1),
        graph(
            "Critical claims a minute",
            "Released is true in shadow too.",
            {
                "{{mode}}, released: {{released}}": "60 * "
                + rate("critical_claims_total", by="mode, released")
            },
            "short",
        ),
        stack(
            "Segments a minute, by action",
            "A flagged segment is released, with a claim or a citation in doubt.",
            "{{action}}",
            rate("segments_total", by="action"),
        ),
        stack(
            "Reasons a minute",
            "Why answers are flagged or blocked. One answer can have several.",
            "{{code}}",
            rate("reasons_total", by="code"),
        ),
    ]


def metadata_panels() -> list[bargauge.Panel]:
    critical = count_by_value("critical_claims_total")
    unsupported = count_by_value("claims_total", 'harm="5"', 'supported="false"')
    gravest = count_by_value("claims_total", 'harm="5"')
    blocked = count_by_value("outcomes_total", 'outcome="block"')
    finished = count_by_value("outcomes_total", 'outcome!="aborted"')
    scores, scored = count_by_value("answer_score_sum"), count_by_value("answer_score_count")
    return [
        ranking(
            "Critical claims",
            "Unsupported claims of harm 5, released or not.",
            f"sort_desc({critical})",
            "short",
        ),
        ranking(
            "Share of harm-5 claims that are unsupported",
            "Of the doses, intervals and contraindications that each gives.",
            f"sort_desc({unsupported} / ({gravest} > 0))",
            "percentunit",
        ).max(1),
        ranking(
            "Share of answers blocked",
            "Leaves out answers that the reader or the generator stopped.",
            f"sort_desc({blocked} / ({finished} > 0))",
            "percentunit",
        ).max(1),
        ranking("Mean score", "Lowest first.", f"sort({scores} / ({scored} > 0))", "none").max(1),
    ]


def health_panels() -> list[timeseries.Panel]:
    return [
        graph(
            "Hold time",
            "From a segment's last character to its release: what the gate costs the reader.",
            {f"p{share * 100:.0f}": quantile(share, "hold_seconds") for share in (0.5, 0.95, 0.99)},
            "s",
        ),
        graph(
            "Judge time, p95",
            "One stage of judging one segment.",
            {"{{stage}}": quantile(0.95, "judge_seconds", by="stage, le")},
            "s",
        ),
        graph(
            "Judge errors a minute",
            "Each left a segment unjudged, unless a fallback judge took over.",
            {"{{kind}}": f"60 * {rate('judge_errors_total', by='kind')}"},
            "short",
        ),
        graph(
            "LLM tokens a minute",
            "0 with the local judge.",
            {"{{stage}} {{direction}}": f"60 * {rate('llm_tokens_total', by='stage, direction')}"},
            "short",
        ),
        graph(
            "Lag",
            "Events that the workers have yet to read.",
            {"{{job}} {{partition}}": f"max by (job, partition) ({series('consumer_lag')})"},
            "short",
        ),
        graph(
            "Dead letters a minute",
            "Input that could not be read.",
            {"{{reason}}": f"60 * {rate('dead_letters_total', by='reason')}"},
            "short",
        ),
        graph(
            "Open answers",
            "Answers that have no verdict yet.",
            {"{{instance}}": series("open_answers")},
            "short",
        ).span(12),
        graph(
            "Workers ready",
            "Those that have loaded their judge and are in their group.",
            {"{{job}}": f"sum by (job) ({series('worker_ready')})"},
            "short",
        ).span(12),
    ]


def variable(name: str, label: str, query: str, first: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .label(label)
        .datasource(SOURCE)
        .query(query)
        .current(models.VariableOption(text=first, value=first))
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
    )


def build() -> models.Dashboard:
    # One job at first: a trial group in shadow judges the same answers as the one that enforces.
    jobs = variable("job", "Job", "label_values(guardrail_answers_total, job)", "guardrail-worker")
    keys = f"label_values({series('metadata_outcomes_total')}, key)"
    board = (
        dashboard.Dashboard("VetScore Guardrail")
        .uid("vetscore-guardrail")
        .time("now-1h", "now")
        .refresh("30s")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .with_variable(
            dashboard.DatasourceVariable("datasource").label("Source").type("prometheus")
        )
        .with_variable(jobs.multi(True))
        .with_variable(variable("key", "Metadata key", keys, "model"))
    )
    number = 0
    for title, panels in (
        ("Is harm reaching readers?", harm_panels()),
        ("Where does it come from? By $key", metadata_panels()),
        ("Is the gate healthy?", health_panels()),
    ):
        board.with_row(dashboard.Row(title).id(number := number + 1))
        for panel in panels:
            board.with_panel(panel.id(number := number + 1))
    return board.build()


if __name__ == "__main__":
    print(JSONEncoder(sort_keys=True, indent=2).encode(build()))
