"""Writes and deletes many rows in short transactions, so that a physician's save never waits for long."""
