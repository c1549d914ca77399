"""Where pull requests live. Each forge is a module with `detect(environ)` and `connect(environ, log)`."""

FORGES = ("github", "gitlab")
