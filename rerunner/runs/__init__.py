"""Layer 2: the same tasks, run by the real agent on both sides."""
