"""Copied beside each checkout as `sitecustomize`, and run by the project's Python, of any version.

It aims editable installs of the user's working tree at the checkout. Putting the checkout first
on the path is not enough: a module that only the fix adds would still be found further on.
"""

import os
import sys


def _moved(path: str) -> str:
    """Maps a path in the user's working tree to the same place in the checkout."""
    source, checkout = os.environ["RERUNNER_REPRO_SOURCE"], os.environ["RERUNNER_REPRO_CHECKOUT"]
    if not os.path.isabs(path):
        return path
    real = os.path.realpath(path) + os.sep
    # A virtual environment, or the checkouts themselves, may lie in the working tree.
    kept = [
        os.path.realpath(each) + os.sep
        for each in (sys.prefix, sys.base_prefix, os.environ["RERUNNER_REPRO_DIR"])
    ]
    inside = [each for each in kept if each.startswith(source + os.sep) and each != source + os.sep]
    if not real.startswith(source + os.sep) or real.startswith(tuple(inside)) or "/site-packages/" in real:
        return path
    return checkout + real[len(source) : -1]


def _redirect() -> None:
    """Maps `sys.path` and the finders of editable installs to the checkout."""
    sys.path[:] = map(_moved, sys.path)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            mapping = getattr(module, "MAPPING", {})
            mapping.update({package: _moved(path) for package, path in mapping.items()})
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(_moved, paths)


if __name__ == "sitecustomize":
    _redirect()
