"""`init`, `mine` and `doctor`: setting a project up. Only cli/ uses this package."""
