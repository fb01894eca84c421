# For a trial on live traffic. All text passes, unjudged: only verdicts, alerts and metrics tell
# what the gate would have done.
policy:
  mode: shadow
kafka:
  # A group of its own, so that it takes no partition from workers that gate.
  group: guardrail-shadow
  start_from: latest
