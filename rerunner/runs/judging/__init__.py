"""Has a model judge runs against their task's `rubric`."""
