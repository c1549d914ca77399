"""The Jinja set-up for every file in templates/."""

from __future__ import annotations

from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rerunner.common.files import resource


def template_environment(**options: Any) -> Environment:
    """An environment in which an unknown variable is an error. `options` are Jinja's own."""
    return Environment(
        loader=FileSystemLoader(resource("templates")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **options,
    )
