"""One module a command, with `configure(parser)`, `run(args)` and its own helpers."""
