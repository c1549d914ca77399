"""`init` and `mine`: a suite without writing one. Uses the rest, and is used only by cli/."""
