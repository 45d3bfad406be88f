"""The file that `-o` names."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from tokenbook.core import files
from tokenbook.core.errors import TokenbookError
from tokenbook.frontends.cli.own_files import refuse_input
from tokenbook.frontends.cli.parameters import STDOUT


@contextmanager
def output_file(
    typed: str, inputs: Iterable[str] = (), is_shared: bool = False
) -> Iterator[BinaryIO]:
    """A file that takes the place of any older one only once it is whole. Private, or shared."""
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
        if is_shared:
            with _shared_file(named) as draft:
                yield draft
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


@contextmanager
def _shared_file(path: str) -> Iterator[BinaryIO]:
    """Whoever may open its folder may read it. Others write there too, so no link is followed.

    It is made elsewhere first, so that a job that is stopped leaves nothing in that folder.
    """
    import shutil
    import tempfile

    folder, name = os.path.split(os.path.abspath(path))
    with tempfile.TemporaryFile() as draft:
        yield draft
        draft.seek(0)
        with files.Uninterrupted():
            descriptor, temporary = tempfile.mkstemp(".tmp", f".{name}.", folder)
            try:
                with open(descriptor, "wb") as file:
                    shutil.copyfileobj(draft, file)
                    file.flush()
                    os.fsync(descriptor)
                with suppress(OSError):  # some shares have no modes
                    os.chmod(temporary, 0o644)
                files.move(temporary, path)
            finally:
                files.remove(temporary)
