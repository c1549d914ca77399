"""One module a check. `CHECKS` in suite/values.py lists them."""
