"""Support for Gemini CLI: what it loads, and how to run it."""
