"""`docs` and its public keys."""

from msgspec.structs import replace

from tokenbook.present.data import Fields, Record, Sheet
from tokenbook.reports.definition import Report
from tokenbook.reports.docs.compute import Memory, compute
from tokenbook.reports.docs.view import view
from tokenbook.reports.options import PLACES, SESSION, WHERE, Option
from tokenbook.sources.source import MEMORY_FILES

PAIR = Fields("path", "original_path", "original_bytes", "bytes")
_FILE = Fields("path", "kind", "bytes", "bytes_on_disk", "estimated_tokens")
_COLUMNS = ("path", "kind", "bytes", "estimated_tokens")
_START_UP = Fields(
    *("session", "tokens", "window", "is_window_assumed"),
    basis=lambda _: "recorded",
    context_left="left",
)


def _data(memory: Memory) -> Record:
    return {
        "directory": memory.directory,
        "files": _FILE.each(memory.files),
        "totals": Fields("bytes", "estimated_tokens").of(memory.loaded),
        "first_request": memory.start_up and _START_UP.of(memory.start_up),
        "pairs": (PAIR + Fields(difference_bytes="difference")).each(memory.pairs),
    }


_DIRECTORY = Option(
    "directory",
    "--project",
    "Default: the current directory.",
    "DIRECTORY",
    "path",
    default=".",
    names_files=True,
)
_SESSION = replace(SESSION, help="Show this session's first request. Default: the newest here.")

REPORT = Report[Memory](
    help="The size of the memory and documentation files in use.",
    options=(_DIRECTORY, _SESSION, WHERE, *PLACES),
    needs=MEMORY_FILES,
    compute=compute,
    view=view,
    data=_data,
    sheet=lambda memory: Sheet(_COLUMNS, _FILE.each(memory.files)),
)
