"""Support for Claude Code: what it loads, and how to run it."""
