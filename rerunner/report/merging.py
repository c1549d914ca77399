"""Moved to shards.py."""

from rerunner.report.shards import merge

__all__ = ["merge"]
