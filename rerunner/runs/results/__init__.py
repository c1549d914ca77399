"""From finished runs to verdicts, findings and notes."""
