#!/usr/bin/env bash
# Hands over to launch.py under the first Python that is new enough.
set -euo pipefail

for python in python3 python3.{14,13,12,11,10} python; do
    # -I keeps the checkout, which may be a fork's, off the import path.
    if "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
        exec "$python" -I "$GITHUB_ACTION_PATH/action/launch.py"
    fi
done
echo "::error::Rerunner needs Python 3.10 or later on PATH. Add actions/setup-python before this step."
exit 2
