"""Pieces that are not worth a run, because they cannot have reached the model."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from rerunner.context.markdown import split_frontmatter
from rerunner.context.model import ContextItem
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.records import SIDES, Run
from rerunner.runs.root_cause.pieces import Piece

_DESCRIBED = re.compile(r"^description: *\S", re.MULTILINE)


def why_unreached(
    inputs: ReviewInputs, piece: Piece, items: Mapping[str, list[ContextItem]], runs: Sequence[Run]
) -> str | None:
    """`runs` are those of both sides. Where loading was not observed, any piece may have been read."""
    if not piece.paths or any(run.loaded is None for run in runs if run.counted):
        return None
    named = {file.path for run in runs for file in run.loaded or ()}
    named.update(path for run in runs for path in (*(run.opened or ()), *(run.touched or ())))
    named.update(path for run in runs for path in run.glimpsed or ())
    seen = named | {inputs.tree(side).resolve_file(path) for side in SIDES for path in named}
    if any(path in seen or not items.get(path) for path in piece.paths):
        return None
    own = [item for path in piece.paths for item in items[path]]
    if any(not item.is_file or item.when == "start" for item in own):
        return None
    if not any(map(_is_listed, own)):
        return "it loaded in no run"
    on_both_sides = all(path in inputs.tree(side).entries for side in SIDES for path in piece.paths)
    (frontmatter, _), *others = {(split_frontmatter(item.text)[0], item.when) for item in own}
    if on_both_sides and not others and _DESCRIBED.search(frontmatter or ""):
        return "its description is unchanged, and its body loaded in no run"
    return None


def _is_listed(item: ContextItem) -> bool:
    """The model is told of it, whether or not it ever asks for the body."""
    offered = item.kind in ("skill", "command", "subagent") or item.when == "use" or item.start_tokens > 0
    return offered and item.when != "never"
