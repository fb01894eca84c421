# Each group of workers is one job, named guardrail-…; the group that enforces is guardrail-worker.
# Test with: promtool test rules deploy/prometheus/rules.test.yaml
groups:
  - name: guardrail
    rules:
      # The counter alone would miss a claim found before a worker's first scrape, and the time
      # alone a claim on a worker whose clock is slow. Neither depends on an answer's metadata.
      - record: job_mode_released:guardrail_critical_claim:seen15m
        expr: |
          group by (job, mode, released) (
            max_over_time(guardrail_last_critical_claim_timestamp_seconds[15m]) > time() - 900 > 0
            or increase(guardrail_critical_claims_total[15m]) > 0
          )

      - record: job:guardrail_answers:increase5m
        expr: sum by (job) (increase(guardrail_answers_total[5m]))

      # An answer that its reader stopped is in neither part of the ratio.
      - record: job:guardrail_finished_answers:increase30m
        expr: sum by (job) (increase(guardrail_outcomes_total{outcome!="aborted"}[30m]))
      - record: job:guardrail_blocked:ratio30m
        expr: |
          sum by (job) (increase(guardrail_outcomes_total{outcome="block"}[30m]))
          / (job:guardrail_finished_answers:increase30m > 0)

      - record: job:guardrail_answer_score:mean1h
        expr: |
          sum by (job) (increase(guardrail_answer_score_sum[1h]))
          / (sum by (job) (increase(guardrail_answer_score_count[1h])) >= 20)
      - record: job:guardrail_answer_score:mean1d_before
        expr: |
          sum by (job) (increase(guardrail_answer_score_sum[1d] offset 1h))
          / (sum by (job) (increase(guardrail_answer_score_count[1d] offset 1h)) >= 20)

      # Errors that a fallback judge made good are in the first, and not in the second.
      - record: job:guardrail_judge_errors:per_answer5m
        expr: |
          sum by (job) (increase(guardrail_judge_errors_total{kind!="unsupported_language"}[5m]))
          / (job:guardrail_answers:increase5m > 0)
      - record: job:guardrail_judge_failed:ratio5m
        expr: |
          sum by (job) (increase(guardrail_reasons_total{code="judge_failed"}[5m]))
          / (job:guardrail_answers:increase5m > 0)

      - record: job:guardrail_hold_seconds:p95_5m
        expr: histogram_quantile(0.95, sum by (job, le) (rate(guardrail_hold_seconds_bucket[5m])))

      # In a rebalance two workers can report one partition.
      - record: job:guardrail_consumer_lag:sum
        expr: sum by (job) (max by (job, partition) (guardrail_consumer_lag))

      # In shadow every claim is released, by the operator's choice: that is a warning, not a page.
      - alert: GuardrailCriticalClaim
        expr: job_mode_released:guardrail_critical_claim:seen15m{released="true", mode!="shadow"}
        labels: {severity: page}
        annotations:
          summary: An unsupported claim of harm 5 reached a reader.
          runbook: docs/runbook.md#guardrailcriticalclaim
      - alert: GuardrailCriticalClaim
        expr: |
          job_mode_released:guardrail_critical_claim:seen15m{released="false"}
          or job_mode_released:guardrail_critical_claim:seen15m{mode="shadow"}
        labels: {severity: warning}
        annotations:
          summary: >-
            An unsupported claim of harm 5 was
            {{ if eq $labels.mode "shadow" }}found in shadow mode{{ else }}withheld{{ end }}.
          runbook: docs/runbook.md#guardrailcriticalclaim

      - alert: GuardrailBlockRateHigh
        expr: |
          job:guardrail_blocked:ratio30m > 0.25
          and job:guardrail_finished_answers:increase30m >= 20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of answers are blocked."
          runbook: docs/runbook.md#guardrailblockratehigh

      - alert: GuardrailScoreFalling
        expr: job:guardrail_answer_score:mean1d_before - job:guardrail_answer_score:mean1h > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The mean score is {{ $value | printf "%.2f" }} lower than in the day before.
          runbook: docs/runbook.md#guardrailscorefalling

      # `for` is longer than the ratio's window, so one failure on a quiet night fires neither.
      - alert: GuardrailJudgeErrors
        expr: job:guardrail_judge_errors:per_answer5m > 0.02
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The judge has {{ $value | printf "%.2f" }} errors for each answer.
          runbook: docs/runbook.md#guardrailjudgeerrors
      - alert: GuardrailJudgeErrors
        expr: |
          job:guardrail_judge_failed:ratio5m > 0.5
          unless on (job) guardrail_answers_total{mode="shadow"}
        for: 6m
        labels: {severity: page}
        annotations:
          summary: The judge fails on {{ $value | humanizePercentage }} of answers.
          runbook: docs/runbook.md#guardrailjudgeerrors

      # In hold mode a segment also waits for the rest of its answer.
      - alert: GuardrailHoldTimeHigh
        expr: |
          job:guardrail_hold_seconds:p95_5m > 30
          or (job:guardrail_hold_seconds:p95_5m > 5 unless on (job) guardrail_answers_total{mode="hold"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One segment in 20 is held for over {{ $value | printf "%.0f" }} s.
          runbook: docs/runbook.md#guardrailholdtimehigh

      - alert: GuardrailLagHigh
        expr: job:guardrail_consumer_lag:sum > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The workers are {{ $value | printf "%.0f" }} events behind.
          runbook: docs/runbook.md#guardraillaghigh

      # The second line catches a series that was above 0 at its first scrape.
      - alert: GuardrailDeadLetters
        expr: |
          group by (job, reason) (
            increase(guardrail_dead_letters_total[15m]) > 0
            or (guardrail_dead_letters_total > 0 unless last_over_time(guardrail_dead_letters_total[1h] offset 15m))
          )
        labels: {severity: warning}
        annotations:
          summary: "Input could not be read: {{ $labels.reason }}."
          runbook: docs/runbook.md#guardraildeadletters

      - alert: GuardrailWorkerDown
        expr: up{job=~"guardrail-.+"} == 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.job }} does not answer."
          runbook: docs/runbook.md#guardrailworkerdown

      # Discovery forgets a worker that is gone, and then there is no `up` to be 0. And a worker
      # that has lost the broker is still up.
      - alert: GuardrailNoWorkers
        expr: |
          absent(up{job="guardrail-worker"} == 1)
          or max(guardrail_worker_ready{job="guardrail-worker"}) == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No worker is ready, so no answer is judged.
          runbook: docs/runbook.md#guardrailnoworkers

      - alert: GuardrailAlertsNotDelivered
        expr: max by (job, receiver) (guardrail_alert_delivery_failing) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Critical claims cannot be delivered to the {{ $labels.receiver }}.
          runbook: docs/runbook.md#guardrailalertsnotdelivered
