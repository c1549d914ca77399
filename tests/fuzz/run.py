"""Fuzzes one parser, guided by coverage: `python -m tests.fuzz.run TARGET SECONDS`. Needs atheris.

It stops at the first fault, and prints the name of the file that it saved the input in. Give that file in
place of SECONDS to run it again. Further arguments go to libFuzzer.
"""

import random
import sys
import tempfile
import time
from pathlib import Path

import atheris

SLOW_S = 3
MAX_BYTES = 32 * 1024


def main(name, seconds_or_file, *options):
    # Modules that are imported on first use need the seeds to be run in here.
    with atheris.instrument_imports(include=["rerunner"], enable_loader_override=False):
        from tests.fuzz.mutation import mutate
        from tests.fuzz.targets import TARGETS

        target = TARGETS[name]
        for seed in target.seeds():
            target.run(seed)

    def test(data):
        start = time.process_time()
        target.run(data)
        assert time.process_time() - start < SLOW_S, "a slow input"

    def mutator(data, max_size, seed):
        return mutate(data, random.Random(seed), lambda part: atheris.Mutate(part, max_size))[:max_size]

    # It is kept, so that the next run goes on from what this one found.
    corpus = Path(tempfile.gettempdir(), "rerunner-fuzz", name)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    limits = [f"-max_len={MAX_BYTES}", "-timeout=60", "-rss_limit_mb=1024", f"-artifact_prefix={corpus}-"]
    work = [f"-max_total_time={seconds_or_file}", corpus] if seconds_or_file.isdigit() else [seconds_or_file]
    # Without this, the few long inputs take most of the time.
    quick_ones_first = "-entropic_scale_per_exec_time=1"
    argv = [name, "-print_final_stats=1", quick_ones_first, *limits, *options, *map(str, work)]
    atheris.Setup(argv, test, custom_mutator=mutator)
    atheris.Fuzz()


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
