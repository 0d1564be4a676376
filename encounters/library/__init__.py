"""Scenarios, prompts and their versions. The folders here hold the built-in ones."""
