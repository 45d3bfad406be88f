"""The name under which Claude Code keeps a directory's transcripts and memory."""

import re


def project_folder(directory: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", directory)
