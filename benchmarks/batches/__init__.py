"""Batches against a loopback provider: call rate, CPU, memory, and what they do to reviewers."""
