"""The command line without a new Python, whose start costs more than all the checks on a small repository."""

import io
from contextlib import redirect_stderr, redirect_stdout

from rerunner.cli.main import build_parser
from rerunner.common.errors import RerunnerError
from tests.support.repos import Result


def rerunner_in(repo, command, *args):
    """For commands that only read the repository. A bug is raised, and not logged."""
    parsed = build_parser([command]).parse_args([command, "--repo", str(repo.path), *args])
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        try:
            code = parsed.run(parsed)
        except RerunnerError as error:
            return Result(2, out.getvalue(), str(error))
    return Result(code, out.getvalue(), err.getvalue())
