"""Deleting a study, and checking that stored data is whole."""
