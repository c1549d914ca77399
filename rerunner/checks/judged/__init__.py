"""The judged checks: a model, the judge, looks for contradictory and stale instructions. They never block."""
