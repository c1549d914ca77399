from fractions import Fraction
from itertools import product
from math import factorial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact, hypergeom

from rerunner.stats.verdict import verdict_of

SIDES = [(passed, runs) for runs in range(1, 16) for passed in range(runs + 1)]
TABLES = [(*base, *head) for base, head in product(SIDES, SIDES)]
sides = st.integers(1, 80).flatmap(lambda runs: st.tuples(st.integers(0, runs), st.just(runs)))


def tail(a, b, c, d):
    """Fisher's own formula, summed over this table and each one that favours the first row more."""
    total = Fraction(0)
    while b >= 0 and c >= 0:
        margins = factorial(a + b) * factorial(c + d) * factorial(a + c) * factorial(b + d)
        cells = factorial(a) * factorial(b) * factorial(c) * factorial(d)
        total += Fraction(margins, cells * factorial(a + b + c + d))
        a, b, c, d = a + 1, b - 1, c - 1, d + 1
    return total


def test_every_table_up_to_15_runs_agrees_with_exact_fractions():
    assert len(TABLES) == 135**2
    for base, base_runs, head, head_runs in TABLES:
        lead = head * base_runs - base * head_runs
        rows = [(base, base_runs - base), (head, head_runs - head)]
        better, worse = reversed(rows) if lead > 0 else rows
        p = tail(*better, *worse)
        moved = "IMPROVED" if lead > 0 else "REGRESSED"
        verdict = "PASS" if lead == 0 else moved if p * 10 < 1 else "INCONCLUSIVE"
        assert verdict_of(base, base_runs, head, head_runs) == (verdict, p), rows


def test_every_table_up_to_15_runs_agrees_with_scipy():
    def lower_tail(base, base_runs, head, head_runs):
        passed, runs = (base, base_runs) if head * base_runs > base * head_runs else (head, head_runs)
        return passed, base_runs + head_runs, base + head, runs

    # The distribution behind fisher_exact, which takes all the tables in one call.
    expected = hypergeom.cdf(*zip(*(lower_tail(*table) for table in TABLES), strict=True))
    assert [float(verdict_of(*table)[1]) for table in TABLES] == pytest.approx(list(expected), rel=1e-9)


@pytest.mark.parametrize(
    ("table", "verdict", "p"),
    [
        ((6, 6, 6, 6), "PASS", Fraction(1)),
        ((0, 6, 0, 6), "PASS", Fraction(1)),
        ((6, 6, 1, 6), "REGRESSED", Fraction(6, 792)),
        ((3, 3, 0, 3), "REGRESSED", Fraction(1, 20)),
        ((1, 6, 6, 6), "IMPROVED", Fraction(6, 792)),
        ((4, 6, 2, 6), "INCONCLUSIVE", Fraction(262, 924)),
        ((3, 3, 1, 3), "INCONCLUSIVE", Fraction(1, 5)),
        ((3, 8, 0, 8), "INCONCLUSIVE", Fraction(1, 10)),
        ((8, 8, 5, 8), "INCONCLUSIVE", Fraction(1, 10)),
        ((0, 0, 3, 3), "INCONCLUSIVE", None),
        ((3, 3, 0, 0), "INCONCLUSIVE", None),
    ],
)
def test_known_tables(table, verdict, p):
    assert verdict_of(*table) == (verdict, p)


@given(sides, sides)
def test_swapping_the_sides_mirrors_the_verdict(base, head):
    verdict, p = verdict_of(*base, *head)
    mirrored, mirrored_p = verdict_of(*head, *base)
    assert mirrored == {"REGRESSED": "IMPROVED", "IMPROVED": "REGRESSED"}.get(verdict, verdict)
    assert verdict == "PASS" or p == mirrored_p


@given(sides, sides)
def test_larger_tables_agree_with_fisher_exact(base, head):
    rows = [[passed, runs - passed] for passed, runs in (base, head)]
    direction = "less" if Fraction(*head) > Fraction(*base) else "greater"
    assert float(verdict_of(*base, *head)[1]) == pytest.approx(fisher_exact(rows, direction).pvalue, rel=1e-9)
