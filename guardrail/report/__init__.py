"""The review page: why each answer passed, was flagged or was stopped."""
