"""The statistics behind verdicts, stopping and the root-cause search, as pure functions."""
