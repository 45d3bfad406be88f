"""`tokenbook docs` names the files that the real client sends, at the sizes that it sends."""

import json
import re
from pathlib import Path

import pytest

from e2e.mock import text_of
from tests.support.memory import CASES

FILE = re.compile(r"Contents of (\S+) \(.*?\):\n(.*?)(?=\nContents of |</system-reminder>)", re.S)


def sent_files(client):
    request = json.loads(max((client.root / "requests").iterdir()).read_text())
    text = "\n".join(text_of(message["content"]) for message in request["messages"])
    found = {}
    for path, body in FILE.findall(text):
        if path.endswith("MEMORY.md"):  # quoted line by line, with a warning if it was cut
            body = "\n".join(re.findall(r"^> (?!WARNING)(.*)", body, re.M))
        found[Path(path).resolve()] = body.strip()
    return found


@pytest.mark.parametrize("name", CASES)
def test_docs_agrees_with_the_request(client, name):
    expected = CASES[name].lay_out(client.root)
    client.project = client.root / CASES[name].directory
    client.claude("-p", "hello")
    assert sent_files(client) == {path: text.strip() for path, text in expected.items()}
    listed = json.loads(client.tokenbook("docs", "--json"))["files"]
    assert {Path(one["path"]).resolve(): one["bytes"] for one in listed} == {
        path: len(text.encode()) for path, text in expected.items()
    }
