"""Layer 3: which piece of the change made a task regress."""
