"""The runs: the real agent does the same tasks under two variants. Start at `pipeline.py`.

`inputs` builds the variants, `plan` says what to run, `scheduling` hands each run to a `worker` process
inside an `isolation`, and `results` turns finished runs into verdicts. `engine` holds them open together.
"""
