"""Asks the real agent what it puts before the model, and compares that with our prediction."""
