"""The errors we expect. Anything else that reaches the command line is a bug of ours."""


class RerunnerError(Exception):
    """Bad usage or input, or something we cannot start without. The message says what to do."""


class CannotRun(RerunnerError):
    """The agent runs cannot start or go on (no key, a failed setup). The checks' results still stand."""


class MissingCommand(CannotRun):
    """`setup` or `smoke` did not find a command."""


class NoSandbox(RerunnerError):
    """None of the kinds of isolation that were asked for works here. The runs are refused."""
