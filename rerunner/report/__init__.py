"""The Report record and its renderers."""
