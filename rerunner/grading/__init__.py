"""Grades a run from its stored evidence. A new grader is a module here and a line in `graders.py`."""
