"""Keeps the fuzzing harness working, without the fuzzer."""

import random
from contextlib import suppress

import pytest

from rerunner.common.errors import RerunnerError
from tests.fuzz.mutation import mutate
from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_the_seeds_are_read_and_a_change_to_them_shows(name):
    target, chance = TARGETS[name], random.Random(0)
    seeds = target.seeds()
    mutants = [mutate(chance.choice(seeds), chance, lambda data: data[:-1]) for _ in range(60)]

    def readings(inputs):
        for data in inputs:
            with suppress(RerunnerError):
                yield repr(target.read(data))

    from_seeds = set(readings(seeds))
    assert len(from_seeds) > 1
    assert set(readings(mutants)) - from_seeds
