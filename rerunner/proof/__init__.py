"""Red-first proof of a fix, and triage of a failure."""
