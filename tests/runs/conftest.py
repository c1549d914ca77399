import os

import pytest

# `user` isolation exists only for root, which is what CI and the image run as.
SANDBOXES = ["bubblewrap", *(["user"] if os.geteuid() == 0 else [])]


@pytest.fixture(params=[*SANDBOXES, "process"])
def isolation(request):
    return f"--isolation={request.param}"


@pytest.fixture(params=SANDBOXES)
def sandbox(request):
    return f"--isolation={request.param}"


@pytest.fixture(params=["bubblewrap", "process"])
def fixed_or_real_path(request):
    """For what depends only on where a run sees its files. Under `user` that is their real path too."""
    return f"--isolation={request.param}"
