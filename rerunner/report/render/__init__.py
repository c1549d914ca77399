"""One module a format. Each has `render(report) -> str`."""
