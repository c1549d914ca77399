"""The kinds of isolation, strongest first. Each module has `create(view, scratch)`."""

KINDS = ("bubblewrap", "user", "process")
