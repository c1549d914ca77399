"""Reads the eval files that a suite's `evals` names, and makes tasks and triggers of them."""
