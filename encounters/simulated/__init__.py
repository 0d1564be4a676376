"""Scripted doctors, which stand in for models in the demo and in tests."""
