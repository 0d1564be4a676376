"""Imports transcripts and labels from files."""
