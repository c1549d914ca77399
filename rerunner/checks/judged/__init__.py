"""Checks that need judgment, asked of the Claude API. They never block."""
