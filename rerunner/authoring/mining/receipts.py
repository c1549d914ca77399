"""A mined task's receipt: its proof, the time that took, and the rules that it touches."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from rerunner.authoring.mining.proving import Trial
from rerunner.authoring.mining.rules import Touch
from rerunner.common.masking import mask
from rerunner.common.text import listed
from rerunner.common.values import as_dicts

_MOST_SHOWN = 3


def receipt_of(trial: Trial, touches: Sequence[Touch]) -> dict[str, Any]:
    """The proof's own receipt, with what mining knows besides."""
    cases = trial.proof.base.last.cases
    return {
        **trial.proof.receipt(),
        "failedBefore": list(dict.fromkeys(mask(c.name) for c in cases if c.name and c.status == "failed")),
        "needsSetupAgain": trial.needs_setup_again,
        "touches": [asdict(touch) for touch in touches],
    }


def touched_sections(receipt: Mapping[str, Any]) -> list[str]:
    """Names the sections and scoped rules that a mined task touches."""
    return [str(touch.get("section")) for touch in as_dicts(receipt.get("touches"))]


def described(receipt: Mapping[str, Any]) -> list[str]:
    """Lines on the proof and the related rules. An older receipt has less to say, and any other nothing."""
    sides = as_dicts([receipt.get("red"), receipt.get("green")])
    times = [ms / 1000 for side in sides if isinstance(ms := side.get("durationMs"), int)]
    if len(times) != 2 or receipt.get("verified") is not True:
        return []
    red, green = (str(side.get("sha"))[:7] for side in sides)
    lines = [
        f"Proof: the check fails at {red} and passes at {green}, twice each. It took {sum(times):.1f} s."
    ]
    if isinstance(failed := receipt.get("failedBefore"), list) and failed:
        lines.append(f"Failed before: {listed([str(name) for name in failed], _MOST_SHOWN)}")
    if receipt.get("needsSetupAgain"):
        lines.append(
            "Warning: it passes only when `setup` runs after the change, and a run does it before. "
            "Add the build or the install to `check`."
        )
    touches = as_dicts(receipt.get("touches"))
    for touch in touches[:_MOST_SHOWN]:
        lines.append(f"Touches {touch.get('section')}: {touch.get('why')}")
        lines += [f"  | {touch['quote']}"] if touch.get("quote") else []
    if others := touched_sections(receipt)[_MOST_SHOWN:]:
        lines.append(f"Also touches {listed(others)}")
    if receipt.get("touches") == []:
        lines.append("Touches no section or scoped rule of the handbook.")
    return lines
