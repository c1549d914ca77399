"""What loads and when, references, and the diff. Knows no agent by name."""
