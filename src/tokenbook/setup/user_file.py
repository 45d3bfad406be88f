"""A file of the user's own that we edit. Its permissions stay, and a link to it stays a link."""

import os
import stat

from tokenbook.core import files
from tokenbook.core.errors import TokenbookError


class UserFile:
    def __init__(self, path: str) -> None:
        self.named, self.path = path, os.path.realpath(path)
        self.data: bytes | None = None
        if os.path.exists(self.path):
            with open(self.path, "rb") as file:
                self.data = file.read()

    def check_writable(self, hint: str = "") -> None:
        """Replacing a file needs only its folder's permission, so the file's own is checked too."""
        for place in filter(os.path.exists, (self.path, os.path.dirname(self.path))):
            if not (os.stat(place).st_mode & 0o222 and os.access(place, os.W_OK)):
                raise TokenbookError(
                    f"{place} is read-only, so nothing was changed. Make it writable. If another"
                    f" program manages it, make the changes there{hint}."
                )

    def save(self, data: bytes | None) -> None:
        """Replace the file, or with None remove it."""
        if data is None:
            files.remove(self.path)
        else:
            mode = None if self.data is None else stat.S_IMODE(os.stat(self.path).st_mode)
            files.replace(self.path, data, mode)
