"""Packs files into a tar archive, which is unpacked inside the sandbox as the run's own user."""

from __future__ import annotations

import io
import os
import tarfile
from collections.abc import Iterable
from dataclasses import field

from rerunner.common.records import record
from rerunner.repo.listing import SYMLINK

UNPACK = "tar -xmof -"


@record
class Scaffold:
    """An eval case's script that prepares its workspace, packed with the files beside it."""

    script: str
    archive: bytes = field(repr=False)


def archive(files: Iterable[tuple[str, str, bytes]]) -> bytes:
    """Each file is a path, a git mode and its content."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for path, mode, content in files:
            member = tarfile.TarInfo(path)
            if mode == SYMLINK:
                member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(content)
            else:
                member.mode, member.size = int(mode[-3:], 8), len(content)
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()
