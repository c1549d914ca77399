"""Proposes tests from the handbook itself: `rerunner draft`."""
