"""Moved to render/formats.py."""

from rerunner.report.render.formats import FORMATS, render

__all__ = ["FORMATS", "render"]
