"""Says in a sentence what a change to the configuration newly lets the agent do."""

from __future__ import annotations

from rerunner.common.masking import mask
from rerunner.context.model import Context, Item, Power

_MOST_NAMED = 5
_LONGEST_SUBJECT = 160


class Callouts:
    """Compares whole contexts, so that a rule that only moved to another file is no news."""

    def __init__(self, base: Context, head: Context) -> None:
        self._before, self._after = (
            {(power.words, power.subject) for item in context.items for power in item.powers}
            for context in (base, head)
        )

    def of(self, old: Item | None, new: Item | None) -> str | None:
        gained = [power for power in (new.powers if new else ()) if self._is_gained(power)]
        lifted = [power for power in (old.powers if old else ()) if self._is_lifted(power)]
        subjects: dict[str, list[str]] = {}
        for power in dict.fromkeys(gained + lifted):
            subjects.setdefault(power.words, []).append(power.subject)
        return " ".join(_sentence(words, named) for words, named in subjects.items()) or None

    def _is_gained(self, power: Power) -> bool:
        return not power.restricts and (power.words, power.subject) not in self._before

    def _is_lifted(self, power: Power) -> bool:
        heirs = {(power.words, power.subject), (power.outdone_by, power.subject)}
        return power.restricts and heirs.isdisjoint(self._after)


def _sentence(words: str, subjects: list[str]) -> str:
    named = ", ".join(f"`{_short(subject)}`" for subject in subjects[:_MOST_NAMED] if subject)
    rest = f" and {len(subjects) - _MOST_NAMED:,} more" if len(subjects) > _MOST_NAMED else ""
    return f"{mask(words)} {named}".rstrip() + f"{rest}."


def _short(subject: str) -> str:
    # A backtick would end the code span early.
    line = " ".join(mask(subject).replace("`", "'").split())
    return line if len(line) <= _LONGEST_SUBJECT else f"{line[:_LONGEST_SUBJECT]}…"
