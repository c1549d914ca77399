"""The report's formats: a module each with `render(report) -> str`, listed in formats.py."""
