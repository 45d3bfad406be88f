"""The file that `-o` names."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

import click

from tokenbook.core import files
from tokenbook.core.errors import TokenbookError
from tokenbook.frontends.cli.own_files import refuse_input

STDOUT = "-"
OUTPUT = click.Path(readable=False, allow_dash=True)  # so that shells complete file names


@contextmanager
def output_file(typed: str, inputs: Iterable[str] = ()) -> Iterator[BinaryIO]:
    """A private file that takes the place of any older one only once it is whole."""
    if typed == STDOUT:
        yield sys.stdout.buffer
        return
    named = os.path.expanduser(typed)
    path = os.path.realpath(named)
    refuse_input(typed, inputs)
    temporary = f"{path}.{os.getpid()}.tmp"
    try:
        if os.path.exists(named) and not os.path.isfile(named):  # a device or a pipe
            with open(named, "wb") as file:
                yield file
            return
        with open(temporary, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        files.move(temporary, path)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TokenbookError(f"cannot write {typed}: {error.strerror or error}") from error
    finally:
        files.remove(temporary)
