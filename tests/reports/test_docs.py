import os
from pathlib import Path

import pytest

from tests.support.lines import reply, result
from tests.support.memory import CASES
from tests.support.world import posix_only


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def test_what_a_session_loads(world):
    project = world.home / "code" / "shop"
    imports = "See @docs/a.md and @~/mine.md, not `@docs/code.md`"
    imports += "\n```\n@docs/code.md\n```\nor x@docs/code.md @missing"
    expected = {
        world.claude / "CLAUDE.md": ("user", "u" * 40),
        world.home / "code/CLAUDE.md": ("project", "é" * 10),
        project / "CLAUDE.md": ("project", imports),
        project / "docs/a.md": ("import", "@../CLAUDE.md @b.md"),
        project / "docs/b.md": ("import", "b"),
        world.home / "mine.md": ("import", "mine"),
        project / ".claude/rules/deep/always.md": ("rule", "r" * 400),
        project / ".claude/rules/some.md": (
            "rule, on demand",
            "---\r\npaths: src/**\r\n---\r\n" + "r" * 9000,
        ),
        project / "CLAUDE.local.md": ("local", "l"),
        project / ".agent/DEVELOPMENT-README.md": ("navigator", "n" * 1000),
    }
    for path, (_, text) in expected.items():
        put(path, text)
    for unloaded in ("docs/code.md", "sub/CLAUDE.md", ".agent/other.md"):
        put(project / unloaded, "no")
    world.write(
        reply("a", 1, i=5, w=19_995, cwd=str(project)), reply("b", 2, r=90_000, cwd=str(project))
    )

    report = world.json("docs", "--project", project)
    assert {one["path"]: (one["kind"], one["bytes"]) for one in report["files"]} == {
        str(path): (kind, len(text.encode())) for path, (kind, text) in expected.items()
    }
    loaded = 40 + 20 + len(imports) + 19 + 1 + 4 + 400 + 1 + 1000
    assert report["totals"] == {"bytes": loaded, "estimated_tokens": loaded // 4}
    assert (report["first_request"]["tokens"], report["first_request"]["context_left"]) == (
        20_000,
        180_000,
    )
    os.chdir(project)
    text = world.run("docs").stdout
    assert "estimate" in text and "20,000  tokens, recorded" in text and "of 200k (assumed)" in text


def test_compressed_files_show_only_bytes(world):
    backups = world.home / ".local/share/caveman-compress/backups/home"
    for path, size in {
        world.home / "CLAUDE.md": 300,
        backups / "CLAUDE.original.md": 1000,
        world.claude / "notes.md": 10,
        world.claude / "notes.original.md": 25,
        world.home / "grew.md": 50,
        world.home / "grew.original.md": 5,
    }.items():
        put(path, "x" * size)
    world.write(reply(o=1))
    report = world.json("docs")
    assert [one["difference_bytes"] for one in report["pairs"]] == [15, 700]
    assert report["first_request"] is None
    text = world.run("modes").stdout
    assert "1,000 → 300 bytes, 700 fewer" in text and "not billing" in text and "%" not in text


@posix_only
@pytest.mark.parametrize("name", CASES)
def test_the_clients_rules(world, name):
    """`e2e/test_memory_files.py` holds the real client to the same cases."""
    sent, claude = CASES[name].lay_out(world.root), world.home / ".claude"
    (claude / "projects").mkdir(parents=True, exist_ok=True)
    project = world.root / CASES[name].directory
    report = world.json("docs", "--project", project, CLAUDE_CONFIG_DIR=str(claude))
    assert {Path(one["path"]).resolve(): one["bytes"] for one in report["files"]} == {
        path: len(text.encode()) for path, text in sent.items()
    }


def test_what_is_not_sent_is_mentioned_and_odd_settings_are_passed_over(world):
    put(world.home / "CLAUDE.md", "<!-- 1234 -->kept")
    put(world.claude / "settings.json", '{"claudeMdExcludes": [1, "%s"]}' % ("{a,b}" * 50))
    put(world.home / ".claude/settings.json", "[")
    world.write(reply(o=1))
    (file,) = world.json("docs")["files"]
    assert (file["bytes"], file["bytes_on_disk"]) == (4, 17)
    assert "Another 13 bytes" in world.run("docs").stdout


@pytest.mark.parametrize(("inputs", "tokens"), [([], 9000), ([result("x")], None)])
def test_a_forks_inherited_context_is_not_its_first_request(world, inputs, tokens):
    here = {"cwd": str(world.home)}
    world.write(*(one | here for one in inputs), reply(w=9000, **here))
    copy = reply(w=9000, session="s2", requestSessionId="s1", **here)
    world.write(copy, reply("b", 9, w=80_000, session="s2", **here), name="s2.jsonl")
    first = world.json("docs", "--session", "s2")["first_request"]
    assert (first and first["tokens"]) == tokens
