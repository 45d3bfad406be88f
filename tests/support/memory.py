"""Folders of memory files, each with the files that Claude Code 2.1.358 loads there."""

import json
import re
from pathlib import Path
from typing import NamedTuple

USER, MEMORY = "home/.claude", "home/.claude/projects/SHOP/memory/MEMORY.md"
RULES, FIX = "shop/.claude/rules", "shop/.claude/worktrees/fix"


class Case(NamedTuple):
    loaded: dict  # a path's text, or its text and the part of that which is sent
    ignored: dict  # a path's text, settings, or where it links to
    directory: str = "shop"

    def lay_out(self, root):
        """Write the files, and give the text that is sent of each."""
        slug = re.sub("[^A-Za-z0-9]", "-", str(root / "shop"))
        sent = {}
        for name, given in (self.loaded | self.ignored).items():
            path = root / name.replace("SHOP", slug)
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(given, Path):
                path.symlink_to(root / given)
                continue
            text, part = given if isinstance(given, tuple) else (given, given)
            text = json.dumps(text) if isinstance(text, dict) else text
            path.write_bytes(text.replace("ROOT", root.as_posix()).encode())
            if name in self.loaded:
                sent[path] = part
        (root / self.directory).mkdir(exist_ok=True)
        return sent


def worktree(path):
    return {
        "shop/.git/HEAD": "ref: refs/heads/main\n",
        "shop/.git/worktrees/fix/HEAD": "ref: refs/heads/fix\n",
        "shop/.git/worktrees/fix/commondir": "../..\n",
        "shop/.git/worktrees/fix/gitdir": f"ROOT/{path}/.git\n",
        f"{path}/.git": "gitdir: ROOT/shop/.git/worktrees/fix\n",
    }


WIDE = "é" * 300 + "\n"  # 83 of these are 24,983 characters
CASES = {
    "AGENTS.md alone": Case(
        {"AGENTS.md": "top", "shop/AGENTS.md": "@a.md", "shop/a.md": "a"}
        | {"shop/.claude/AGENTS.md": "hidden", f"{USER}/CLAUDE.md": "mine"},
        {f"{USER}/AGENTS.md": "no"},
    ),
    "AGENTS.md under the home": Case(
        {"home/app/AGENTS.md": "app", f"{USER}/CLAUDE.md": "mine"}, {}, "home/app"
    ),
    "AGENTS.md below CLAUDE.md": Case({"CLAUDE.md": "top"}, {"shop/AGENTS.md": "no"}),
    "AGENTS.md beside a local file": Case({"shop/CLAUDE.local.md": "l"}, {"shop/AGENTS.md": "no"}),
    "AGENTS.md beside an excluded file": Case(
        {"shop/AGENTS.md": "a"},
        {"shop/CLAUDE.md": "no", f"{USER}/settings.json": {"claudeMdExcludes": ["**/CLAUDE.md"]}},
    ),
    "AGENTS.md beside an empty file": Case({"shop/AGENTS.md": "a"}, {"shop/CLAUDE.md": ""}),
    "linked rules": Case(
        {"shop/team/a.md": ("---\ndescription: d\n---\nrule", "rule"), "mine/b.md": "b"},
        {f"{RULES}/team": Path("shop/team"), "shop/team/loop": Path(RULES)}
        | {f"{USER}/rules/mine": Path("mine")},
    ),
    "comments": Case(
        {
            "shop/CLAUDE.md": (
                "<!-- @a.md\nnote --> @b.md\n\nA <!-- @c.md --> B\n\n```\n<!-- code -->\n```",
                " @b.md\n\nA <!-- @c.md --> B\n\n```\n<!-- code -->\n```",
            ),
            "shop/b.md": "b @logo.png\n\n<!-- never closed @a.md",
        },
        {"shop/a.md": "a", "shop/c.md": "c", "shop/logo.png": "p", f"{RULES}/r.md": "<!-- r -->\n"},
    ),
    "four levels of imports": Case(
        {"shop/CLAUDE.md": "@1.md"} | {f"shop/{n}.md": f"@{n + 1}.md" for n in (1, 2, 3, 4)},
        {"shop/5.md": "no"},
    ),
    "imports of a linked file": Case(
        {"dotfiles/CLAUDE.md": "@more.md", "dotfiles/more.md": "more"},
        {f"{USER}/CLAUDE.md": Path("dotfiles/CLAUDE.md"), f"{USER}/more.md": "no"},
    ),
    "excludes": Case(
        {f"{USER}/CLAUDE.md": "@old.md", f"{RULES}/a.md": "a", f"{RULES}/b.md": "b", MEMORY: "m"},
        {
            f"{USER}/settings.json": {
                "claudeMdExcludes": ["**/shop/CLAUDE.md", "**/old.md", "a.md", "**/MEMORY.md"]
            },
            "shop/.claude/settings.local.json": {
                "claudeMdExcludes": ["ROOT/*/b.md", "ROOT/shop/*/rules/{c,d}.md", "**/deep/**"]
            },
            "shop/CLAUDE.md": "@i.md",
        }
        | dict.fromkeys(("shop/i.md", f"{USER}/old.md"), "no")
        | dict.fromkeys((f"{RULES}/c.md", f"{RULES}/d.md", f"{RULES}/deep/er/e.md"), "no"),
    ),
    "auto memory off": Case(
        {"shop/CLAUDE.md": "c"},
        {MEMORY: "no", f"{USER}/settings.json": {"autoMemoryEnabled": False}},
    ),
    "auto memory on again": Case(
        {MEMORY: "m"},
        {f"{USER}/settings.json": {"autoMemoryEnabled": False}}
        | {"shop/.claude/settings.local.json": {"autoMemoryEnabled": True}},
    ),
    "many lines of memory": Case({MEMORY: ("line\n" * 300, "line\n" * 200)}, {}),
    "wide lines of memory": Case({MEMORY: (WIDE * 150, WIDE * 83)}, {}),
    "one line of memory": Case({MEMORY: ("x" * 30_000, "x" * 25_000)}, {}),
    "a worktree beside": Case({MEMORY: "m"}, worktree("fix") | {"shop/CLAUDE.md": "no"}, "fix"),
    "a worktree inside": Case(
        {MEMORY: "m", f"{FIX}/CLAUDE.md": "own", "shop/CLAUDE.local.md": "local"},
        worktree(FIX) | {"shop/CLAUDE.md": "no", f"{RULES}/r.md": "no"},
        FIX,
    ),
}
