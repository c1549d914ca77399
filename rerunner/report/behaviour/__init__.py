"""The behaviour diff: what the agent did more often on one side, and the changed line that names it."""
