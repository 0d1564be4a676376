"""Turns a plan into encounters."""
