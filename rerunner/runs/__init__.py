"""Layer 2: the same tasks, run by the real agent on both sides. Start at `layer.py`.

`plan` says what to run, `scheduling` hands it to the processes of `worker`, inside an `isolation`,
and `results` judges what comes back. `engine` holds them open together.
"""
