"""Turns finished runs into verdicts, findings and notes."""
