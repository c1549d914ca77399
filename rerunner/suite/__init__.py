"""rerunner.toml: read and validate."""
