"""The latest finished trial of each mode, for that mode's report to cite."""

import os

import msgspec
from msgspec import Struct

from tokenbook.core import files, paths
from tokenbook.trial.comparison import Comparison


class Link(Struct, frozen=True):
    mode: str
    date: str
    baseline: str
    comparison: Comparison


def _file(home: str, mode: str) -> str:
    return os.path.join(home, "trials", f"{paths.name_for(mode.lower())}.json")


def save_link(home: str, link: Link) -> None:
    files.replace(_file(home, link.mode), msgspec.json.encode(link))


def links_for(home: str, modes: list[str]) -> list[Link]:
    """`home` is our data folder."""
    found = []
    for mode in modes:
        try:
            found.append(msgspec.json.decode(files.read(_file(home, mode)) or b"", type=Link))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            continue  # there is none
    return found
