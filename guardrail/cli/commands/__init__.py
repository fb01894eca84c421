"""The commands that need no broker or server."""
