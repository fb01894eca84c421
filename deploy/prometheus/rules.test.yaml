# Every alert has a case that fires and one that does not.
rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
  - name: a released claim pages at once, and the alert ends after 15 minutes
    interval: 1m
    input_series:
      - series: guardrail_critical_claims_total{job="w", mode="stream", released="true"}
        values: 0x19 1x30
      - series: guardrail_last_critical_claim_timestamp_seconds{job="w", mode="stream", released="true"}
        values: 0x19 1190x30
    alert_rule_test:
      - {alertname: GuardrailCriticalClaim, eval_time: 5m}
      - {alertname: GuardrailCriticalClaim, eval_time: 19m}
      - alertname: GuardrailCriticalClaim
        eval_time: 20m
        exp_alerts: &page
          - exp_labels: {severity: page, job: w, mode: stream, released: "true"}
            exp_annotations:
              summary: An unsupported claim of harm 5 reached a reader.
              runbook: docs/runbook.md#guardrailcriticalclaim
      - {alertname: GuardrailCriticalClaim, eval_time: 36m}

  - name: a claim before a worker's first scrape pages, even if the worker is never seen again
    interval: 1m
    input_series:
      - series: guardrail_critical_claims_total{job="w", mode="stream", released="true"}
        values: _x20 1 stale
      - series: guardrail_last_critical_claim_timestamp_seconds{job="w", mode="stream", released="true"}
        values: _x20 1190 stale
    alert_rule_test:
      - {alertname: GuardrailCriticalClaim, eval_time: 20m, exp_alerts: *page}
      - {alertname: GuardrailCriticalClaim, eval_time: 30m, exp_alerts: *page}

  - name: a claim pages when a restart has left the counter at 1, as it was
    interval: 1m
    input_series:
      - series: guardrail_critical_claims_total{job="w", mode="stream", released="true"}
        values: 1x50
      - series: guardrail_last_critical_claim_timestamp_seconds{job="w", mode="stream", released="true"}
        values: 1x39 2390x10
    alert_rule_test:
      - {alertname: GuardrailCriticalClaim, eval_time: 39m}
      - {alertname: GuardrailCriticalClaim, eval_time: 40m, exp_alerts: *page}

  - name: a claim on a worker with a slow clock pages
    interval: 1m
    input_series:
      - series: guardrail_critical_claims_total{job="w", mode="stream", released="true"}
        values: 0x39 1
      - series: guardrail_last_critical_claim_timestamp_seconds{job="w", mode="stream", released="true"}
        values: 0x39 100
    alert_rule_test:
      - {alertname: GuardrailCriticalClaim, eval_time: 40m, exp_alerts: *page}

  - name: a new Prometheus does not page for a worker's old claims
    interval: 1m
    input_series:
      - series: guardrail_critical_claims_total{job="w", mode="stream", released="true"}
        values: _x40 7x5
      - series: guardrail_last_critical_claim_timestamp_seconds{job="w", mode="stream", released="true"}
        values: _x40 100x5
    alert_rule_test:
      - {alertname: GuardrailCriticalClaim, eval_time: 42m}

  - name: a claim that is withheld, or released in shadow, only warns
    interval: 1m
    input_series:
      - series: guardrail_last_critical_claim_timestamp_seconds{job="w", mode="hold", released="false"}
        values: 0 50
      - series: guardrail_last_critical_claim_timestamp_seconds{job="trial", mode="shadow", released="true"}
        values: 0 50
    alert_rule_test:
      - {alertname: GuardrailCriticalClaim, eval_time: 0m}
      - alertname: GuardrailCriticalClaim
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, job: w, mode: hold, released: "false"}
            exp_annotations:
              summary: An unsupported claim of harm 5 was withheld.
              runbook: docs/runbook.md#guardrailcriticalclaim
          - exp_labels: {severity: warning, job: trial, mode: shadow, released: "true"}
            exp_annotations:
              summary: An unsupported claim of harm 5 was found in shadow mode.
              runbook: docs/runbook.md#guardrailcriticalclaim

  - name: a high block rate warns, and readers' stops do not dilute it
    interval: 1m
    input_series:
      - {series: 'guardrail_outcomes_total{job="w", outcome="pass"}', values: 0+6x40}
      - {series: 'guardrail_outcomes_total{job="w", outcome="block"}', values: 0+4x40}
      - {series: 'guardrail_outcomes_total{job="w", outcome="aborted"}', values: 0+50x40}
    alert_rule_test:
      - alertname: GuardrailBlockRateHigh
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: w}
            exp_annotations:
              summary: 40% of answers are blocked.
              runbook: docs/runbook.md#guardrailblockratehigh

  - name: readers' stops, and a handful of answers, are no high block rate
    interval: 1m
    input_series:
      - {series: 'guardrail_outcomes_total{job="w", outcome="pass"}', values: 0+9x40}
      - {series: 'guardrail_outcomes_total{job="w", outcome="block"}', values: 0+1x40}
      - {series: 'guardrail_outcomes_total{job="w", outcome="aborted"}', values: 0+50x40}
      - {series: 'guardrail_answers_total{job="w", action="block"}', values: 0+51x40}
      - {series: 'guardrail_outcomes_total{job="quiet", outcome="block"}', values: 0 3x40}
    alert_rule_test:
      - {alertname: GuardrailBlockRateHigh, eval_time: 25m}

  - name: a score that falls warns, and one that was always low does not
    interval: 1m
    input_series:
      - {series: 'guardrail_answer_score_count{job="w"}', values: 0+10x180}
      - {series: 'guardrail_answer_score_sum{job="w"}', values: 0+9x120 1086+6x59}
      - {series: 'guardrail_answer_score_count{job="low"}', values: 0+10x180}
      - {series: 'guardrail_answer_score_sum{job="low"}', values: 0+5x180}
    alert_rule_test:
      - {alertname: GuardrailScoreFalling, eval_time: 120m}
      - alertname: GuardrailScoreFalling
        eval_time: 180m
        exp_alerts:
          - exp_labels: {severity: warning, job: w}
            exp_annotations:
              summary: The mean score is 0.30 lower than in the day before.
              runbook: docs/runbook.md#guardrailscorefalling

  - name: some judge errors warn, and a judge that is down pages unless in shadow
    interval: 1m
    input_series:
      - {series: 'guardrail_answers_total{job="flaky", mode="stream"}', values: 0+10x20}
      - {series: 'guardrail_judge_errors_total{job="flaky", kind="timeout"}', values: 0+1x20}
      - {series: 'guardrail_judge_errors_total{job="flaky", kind="unsupported_language"}', values: 0+5x20}
      - {series: 'guardrail_judge_errors_total{job="trial", kind="auth"}', values: 0+30x20}
      - {series: 'guardrail_answers_total{job="down", mode="stream"}', values: 0+10x20}
      - {series: 'guardrail_reasons_total{job="down", code="judge_failed"}', values: 0+10x20}
      - {series: 'guardrail_answers_total{job="trial", mode="shadow"}', values: 0+10x20}
      - {series: 'guardrail_reasons_total{job="trial", code="judge_failed"}', values: 0+10x20}
    alert_rule_test:
      - alertname: GuardrailJudgeErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: flaky}
            exp_annotations:
              summary: The judge has 0.10 errors for each answer.
              runbook: docs/runbook.md#guardrailjudgeerrors
          - exp_labels: {severity: page, job: down}
            exp_annotations:
              summary: The judge fails on 100% of answers.
              runbook: docs/runbook.md#guardrailjudgeerrors
          - exp_labels: {severity: warning, job: trial}
            exp_annotations:
              summary: The judge has 3.00 errors for each answer.
              runbook: docs/runbook.md#guardrailjudgeerrors

  - name: one judge error on a quiet night fires nothing
    interval: 1m
    input_series:
      - {series: 'guardrail_answers_total{job="w", mode="stream"}', values: 0 1x20}
      - {series: 'guardrail_reasons_total{job="w", code="judge_failed"}', values: 0 1x20}
      - {series: 'guardrail_judge_errors_total{job="w", kind="timeout"}', values: 0 1x20}
    alert_rule_test:
      - {alertname: GuardrailJudgeErrors, eval_time: 5m}
      - {alertname: GuardrailJudgeErrors, eval_time: 7m}
      - {alertname: GuardrailJudgeErrors, eval_time: 11m}

  - name: a long hold warns in stream mode, and the same hold does not in hold mode
    interval: 1m
    input_series:
      - {series: 'guardrail_hold_seconds_bucket{job="w", le="5.0"}', values: 0+50x20}
      - {series: 'guardrail_hold_seconds_bucket{job="w", le="10.0"}', values: 0+95x20}
      - {series: 'guardrail_hold_seconds_bucket{job="w", le="+Inf"}', values: 0+100x20}
      - {series: 'guardrail_hold_seconds_bucket{job="whole", le="5.0"}', values: 0+50x20}
      - {series: 'guardrail_hold_seconds_bucket{job="whole", le="10.0"}', values: 0+95x20}
      - {series: 'guardrail_hold_seconds_bucket{job="whole", le="+Inf"}', values: 0+100x20}
      - {series: 'guardrail_answers_total{job="whole", mode="hold"}', values: 0+10x20}
      - {series: 'guardrail_hold_seconds_bucket{job="fast", le="1.0"}', values: 0+99x20}
      - {series: 'guardrail_hold_seconds_bucket{job="fast", le="+Inf"}', values: 0+100x20}
    alert_rule_test:
      - {alertname: GuardrailHoldTimeHigh, eval_time: 5m}
      - alertname: GuardrailHoldTimeHigh
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: w}
            exp_annotations:
              summary: One segment in 20 is held for over 10 s.
              runbook: docs/runbook.md#guardrailholdtimehigh

  - name: lasting lag warns, and a burst or a partition that is reported twice does not
    interval: 1m
    input_series:
      - {series: 'guardrail_consumer_lag{job="w", instance="a", partition="0"}', values: 700x20}
      - {series: 'guardrail_consumer_lag{job="w", instance="b", partition="0"}', values: 700x20}
      - {series: 'guardrail_consumer_lag{job="w", instance="b", partition="1"}', values: 9000x2 0x6 800x10}
    alert_rule_test:
      - {alertname: GuardrailLagHigh, eval_time: 2m}
      - {alertname: GuardrailLagHigh, eval_time: 9m}
      - alertname: GuardrailLagHigh
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: w}
            exp_annotations:
              summary: The workers are 1500 events behind.
              runbook: docs/runbook.md#guardraillaghigh

  - name: one dead letter warns, also from before a worker's first scrape
    interval: 1m
    input_series:
      - {series: 'guardrail_dead_letters_total{job="w", instance="old", reason="invalid"}', values: 0x19 1x60}
      - {series: 'guardrail_dead_letters_total{job="w", instance="new", reason="invalid"}', values: _x50 1x30}
    alert_rule_test:
      - {alertname: GuardrailDeadLetters, eval_time: 10m}
      - alertname: GuardrailDeadLetters
        eval_time: 20m
        exp_alerts: &dead_letter
          - exp_labels: {severity: warning, job: w, reason: invalid}
            exp_annotations:
              summary: "Input could not be read: invalid."
              runbook: docs/runbook.md#guardraildeadletters
      - {alertname: GuardrailDeadLetters, eval_time: 45m}
      - {alertname: GuardrailDeadLetters, eval_time: 50m, exp_alerts: *dead_letter}
      - {alertname: GuardrailDeadLetters, eval_time: 70m}

  - name: one worker down warns and does not page, and a restart does neither
    interval: 1m
    input_series:
      - {series: 'up{job="guardrail-worker", instance="a"}', values: 1x20}
      - {series: 'up{job="guardrail-worker", instance="b"}', values: 1 0 0 1x6 0x10}
      - {series: 'up{job="another-service", instance="c"}', values: 0x20}
    alert_rule_test:
      - {alertname: GuardrailWorkerDown, eval_time: 2m}
      - {alertname: GuardrailNoWorkers, eval_time: 15m}
      - alertname: GuardrailWorkerDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: guardrail-worker, instance: b}
            exp_annotations:
              summary: b of guardrail-worker does not answer.
              runbook: docs/runbook.md#guardrailworkerdown

  - name: no worker pages, whether it is down or gone from discovery
    interval: 1m
    input_series:
      - {series: 'up{job="guardrail-worker", instance="a"}', values: 1 0x4 1 stale}
    alert_rule_test:
      - alertname: GuardrailNoWorkers
        eval_time: 4m
        exp_alerts: &no_workers
          - exp_labels: {severity: page}
            exp_annotations:
              summary: No worker is ready, so no answer is judged.
              runbook: docs/runbook.md#guardrailnoworkers
      - {alertname: GuardrailNoWorkers, eval_time: 6m}
      - {alertname: GuardrailNoWorkers, eval_time: 10m, exp_alerts: *no_workers}

  - name: workers that have all lost the broker page, and one that is still loading does not
    interval: 1m
    input_series:
      - {series: 'up{job="guardrail-worker", instance="a"}', values: 1x10}
      - {series: 'guardrail_worker_ready{job="guardrail-worker", instance="a"}', values: 1x5 0x5}
      - {series: 'guardrail_worker_ready{job="guardrail-worker", instance="b"}', values: 0x10}
    alert_rule_test:
      - {alertname: GuardrailNoWorkers, eval_time: 5m}
      - {alertname: GuardrailNoWorkers, eval_time: 9m, exp_alerts: *no_workers}

  - name: a receiver that stays away warns, and one retry does not
    interval: 1m
    input_series:
      - {series: 'guardrail_alert_delivery_failing{job="a", receiver="webhook"}', values: 1 0x3 1x10}
    alert_rule_test:
      - {alertname: GuardrailAlertsNotDelivered, eval_time: 6m}
      - alertname: GuardrailAlertsNotDelivered
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: a, receiver: webhook}
            exp_annotations:
              summary: Critical claims cannot be delivered to the webhook.
              runbook: docs/runbook.md#guardrailalertsnotdelivered
