"""Support for OpenAI's Codex CLI: what it loads, and how to run it."""
