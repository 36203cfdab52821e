"""Writing files so that a reader sees the old content or the new, never a part."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_SUFFIX = ".partial"


@contextmanager
def atomic_path(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block succeeds.

    A private file is readable by its owner alone, from before its first byte.
    """
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}{PARTIAL_SUFFIX}")
    try:
        scratch.touch(mode=0o600 if private else 0o666, exist_ok=False)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        error.filename = str(path)  # a failed write names no file, and the rest name the scratch
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes, *, private: bool = False) -> None:
    with atomic_path(path, private=private) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def is_there(path: Path) -> bool:
    """Unlike `Path.exists`, this counts a link that leads nowhere."""
    return path.exists() or path.is_symlink()
