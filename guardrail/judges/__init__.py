"""The judges: they turn a segment into claims, each with its support and its harm."""
