"""Clones as git leaves them on disk, and the log lines that tell of work in them."""

from tests.support.lines import prompt, reply, stamp
from tokenbook.engine.book.query import typed_query
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.engine.keys.registry import parse_conditions
from tokenbook.engine.opening.opening import open_book
from tokenbook.engine.totals.grouping import grouped


def clone(path, address="git@github.com:acme/shop.git", head=None, config=None):
    git = path / ".git"
    (git / "refs" / "remotes" / "origin").mkdir(parents=True, exist_ok=True)
    origin = f'[remote "origin"]\n\turl = {address}\n'
    (git / "config").write_bytes(f"[core]\n\tbare = false\n{config or origin}".encode())
    if head:
        (git / "refs/remotes/origin/HEAD").write_text(f"ref: refs/remotes/origin/{head}\n")
    return path


def work(session, output, cwd="/work/shop", branch="main", at=1):
    """A prompt and its response. Give each its own `output`, which is also its name."""
    place = {"session": session, "cwd": str(cwd), "gitBranch": branch}
    return [prompt(at=at, **place), reply(f"{session}x{output}", at, o=output, **place)]


def link(session, number, repo="acme/shop", at=2, **fields):
    """It has no folder or branch of its own."""
    address = f"https://github.com/{repo}/pull/{number}"
    given = {"prNumber": number, "prRepository": repo, "prUrl": address, **fields}
    return [{"type": "pr-link", "sessionId": session, "timestamp": stamp(at), **given}]


def write(world, *parts):
    """Each session's lines go to the end of its own log."""
    for part in parts:
        world.append(*part, name=f"{part[0]['sessionId']}.jsonl")


def redacted(world, key, *where):
    """Output by a key, as a report with --redact sees it."""
    query = typed_query(0, where=parse_conditions(where), redact=True)
    with open_book(user_workspace(), query) as book:
        return {row.key[0]: row.measures.output_tokens for row in grouped(book, [key]).rows}
