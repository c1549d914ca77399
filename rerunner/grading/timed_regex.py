"""Searches with a user's regular expression, in time that grows no faster than the text."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

# Processor seconds that an expression may take at once, and that each search and character give back.
# A limit for each search alone would still let thousands of slow lines add up to hours.
MOST_SECONDS, _SECONDS_A_SEARCH, _SECONDS_A_CHARACTER = 1.0, 1e-4, 1e-6
# Reading the clock costs more than a search that can try at most this many ways.
_FEW_TRIES = 20_000
_ESCAPE_OR_CHOICE = re.compile(r"\\.|\(\?[:=!<aimsu]|([*+?{|])", re.DOTALL)
# A repeated group, a back-reference or a comment, whose choices cannot be counted from the text.
_INTRICATE = re.compile(r"\)[*+{]|\\\d|\(\?(?![:=!]|<[=!]|[aimsu]+[:)])")
# The library reads `{e}` as "match fuzzily". In Python's syntax, which the suite is held to, it is text.
_FUZZY_BRACE = re.compile(r"(\\[NpP]\{|\\.)|\{(?=\d*[<=+]*[deis])", re.DOTALL)


class OutOfTime(Exception):
    """The expression took too long, so whether it matches is unknown."""


class TimedRegex:
    """A regular expression and the time that it has left."""

    def __init__(self, pattern: str) -> None:
        # Imported late: a checks-only job does not install it.
        import regex

        self._compiled = regex.compile(_FUZZY_BRACE.sub(lambda hit: hit[1] or r"\{", pattern))
        self._seconds_left = MOST_SECONDS
        # Each choice, and the place to start, multiplies the tries by at most the text's length and two.
        choices = sum(map(bool, _ESCAPE_OR_CHOICE.findall(pattern)))
        self._longest_untimed = -1 if _INTRICATE.search(pattern) else _FEW_TRIES ** (1 / (choices + 1)) - 2

    def find(self, text: str, *, as_opening: bool = False) -> int | None:
        """Where the first match starts. With `as_opening`, `text` need only be how a match could begin."""
        if len(text) <= self._longest_untimed and not as_opening:
            found = self._compiled.search(text)
            return found.start() if found else None
        search = self._compiled.match if as_opening else self._compiled.search
        with self._allowance(text) as allowed:
            # The library's clock is the whole process's, so other threads must wait.
            found = search(text, partial=as_opening, concurrent=False, timeout=allowed)
        return found.start() if found else None

    def count(self, text: str, up_to: int) -> int:
        """Counts matches as JavaScript does: after an empty one, the search moves on by a character."""
        count = start = 0
        while count < up_to and start <= len(text):
            with self._allowance("" if count else text) as allowed:
                found = self._compiled.search(text, start, concurrent=False, timeout=allowed)
            if not found:
                break
            count, start = count + 1, max(found.end(), found.start() + 1)
        return count

    @contextmanager
    def _allowance(self, text: str) -> Iterator[float]:
        """The seconds that one search of `text` may take."""
        earned = _SECONDS_A_SEARCH + _SECONDS_A_CHARACTER * len(text)
        allowed = min(MOST_SECONDS, self._seconds_left + earned)
        started = time.thread_time()
        try:
            yield allowed
        except (TimeoutError, MemoryError):
            raise OutOfTime from None
        finally:
            self._seconds_left = max(0.0, allowed - (time.thread_time() - started))


@lru_cache(maxsize=4096)
def timed_regex(pattern: str) -> TimedRegex:
    """One object for each pattern, so that all runs draw on the same allowance."""
    return TimedRegex(pattern)
