"""One module a check. `table.py`, beside this package, lists them."""
