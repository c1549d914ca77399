"""Support for Cursor's CLI, built from its documentation and never run, so no problem is `certain`."""
