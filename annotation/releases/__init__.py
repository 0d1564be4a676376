"""Freezes a study as a dataset, and reads one back."""
