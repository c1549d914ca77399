"""One module per check: two sides' context in, findings out."""
