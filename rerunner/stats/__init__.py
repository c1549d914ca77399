"""Verdicts, as pure functions."""
