"""Writes a file whole or not at all, and maps one."""

import mmap
import os
import stat
import uuid
from pathlib import Path

from ._arrays import Array

PathLike = str | os.PathLike[str]


def _check_regular(path: PathLike, mode: int) -> None:
    if not stat.S_ISREG(mode):
        raise ValueError(f"{os.fspath(path)} is not a regular file")


def write_atomically(path: PathLike, contents: Array) -> None:
    """Whoever has the old file mapped keeps its bytes. A link is followed, and permissions are kept."""
    target = Path(path).resolve()
    old_mode = target.stat().st_mode if target.exists() else None
    if old_mode is not None:
        _check_regular(path, old_mode)
    temporary = target.with_name(f".numkong-jit-{uuid.uuid4().hex}")
    try:
        with temporary.open("xb") as file:
            if old_mode is not None:
                os.fchmod(file.fileno(), stat.S_IMODE(old_mode))
            file.write(contents.data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if temporary.exists():
            temporary.unlink()


def map_read_only(path: PathLike) -> mmap.mmap | bytes:
    status = Path(path).stat()
    _check_regular(path, status.st_mode)
    if status.st_size == 0:  # The system maps no empty file.
        return b""
    with Path(path).open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
