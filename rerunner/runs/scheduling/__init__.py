"""Schedules runs in the main process: which is made next, by which worker, and how it ended."""
