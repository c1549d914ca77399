"""Support for OpenCode: what it loads, and how to run it."""
