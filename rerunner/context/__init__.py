"""The context that an agent loads, its references and its diff, and the parsers that loaders share."""
