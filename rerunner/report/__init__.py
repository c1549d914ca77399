"""The Report record, how it is built, its headline and sections, and its formats."""
