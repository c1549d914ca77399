"""A review inside a CI job: from the forge's event to a published report."""
