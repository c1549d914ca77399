"""Turns merged pull requests into tasks."""
