"""Root cause: finds the piece of the change that made a task regress."""
