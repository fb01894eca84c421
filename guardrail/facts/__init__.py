"""The fact check: plain code for what entailment models are weak at, and where harm 5 lives."""
