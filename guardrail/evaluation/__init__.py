"""Measures a judge against people's labels, and chooses a policy from the result."""
