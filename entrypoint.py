#!/opt/rerunner/bin/python -I
"""The image's entrypoint: `rerunner ci`, or the command line with the arguments given."""

import os
import sys
import tempfile

from rerunner.cli.main import main

arguments = sys.argv[1:] or ["ci"]
# A user id that the image does not know has no home to keep reports in.
if not os.access(os.path.expanduser("~"), os.W_OK):
    os.environ["HOME"] = tempfile.mkdtemp(prefix="home-")
# GitLab hands the entrypoint the shell that is to run the job's script.
if os.path.basename(arguments[0]) in ("sh", "bash"):
    os.execvp(arguments[0], arguments)
sys.exit(main(arguments))
