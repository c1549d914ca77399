"""What a worker process does: it builds workspaces and runs the steps in them."""
