"""Support for GitHub Copilot CLI: what it loads, and how to run it."""
