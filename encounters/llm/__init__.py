"""Calls a model, and keeps the record of calls, prices and limits."""
