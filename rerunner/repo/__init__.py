"""Git: the two sides, trees, renames and workspaces."""
