"""Codex CLI's rollouts."""

import os
import sys
from collections.abc import Iterator
from typing import BinaryIO

from tokenbook.sources.codex.parser import NAME, VERSION, RolloutParser
from tokenbook.sources.source import Source

_VARIABLE = "CODEX_HOME"


def _directory() -> str:
    return os.environ.get(_VARIABLE) or os.path.expanduser(os.path.join("~", ".codex"))


def _is_rollout(path: str) -> bool:
    return path.endswith((".jsonl", ".jsonl.zst"))


def _decompressed(file: BinaryIO, limit: int) -> Iterator[bytes]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    try:
        with zstd.ZstdFile(file) as lines:
            yield from iter(lambda: lines.readline(limit), b"")
    except (zstd.ZstdError, EOFError) as error:
        raise OSError(f"not a whole zstd file: {error}") from error


CODEX = Source(
    NAME,
    VERSION,
    _VARIABLE,
    _directory,
    "sessions",
    _is_rollout,
    RolloutParser,
    archives=("archived_sessions",),
    packed={".zst": _decompressed},
)
