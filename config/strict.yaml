# For answers that someone acts on unchecked. Expect many more blocks than with the defaults.
policy:
  # The reader sees all of an answer or none of it, so a block never follows released text.
  mode: hold
  # An unsupported claim blocks from harm 4, "the wrong treatment path", and flags from harm 3.
  critical_harm: 3.5
  flag_harm: 2.5
  block_below: 0.8
  flag_below: 0.95
