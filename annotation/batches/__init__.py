"""Launches a plan as a batch, and estimates, follows and controls it."""
