"""Cursor's CLI, built from its documentation and never run. So nothing that it reads is `certain`."""
