"""The physicians' work: the sample, assignments, reviews and adjudication."""
