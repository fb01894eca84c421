"""The commands that use a broker or serve HTTP."""
