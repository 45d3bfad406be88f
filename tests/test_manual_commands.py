"""Every command of ours that the docs show is run, in its page's order."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from scripts.reference import PAGE as REFERENCE
from tests.support import agents, lines
from tests.support.typing_user import TypingUser
from tests.support.world import posix_only
from tests.test_manual import PAGES

OURS = re.compile(r"^cd /|(?:^|[(|] ?)(?:tokenbook|context-stats|claude-statusline)(?: |$)")
OUTSIDE = re.compile(r"(?<=[ =])/(?=\w)")  # the start of an absolute path
ASKS_FIRST = re.compile(r"^tokenbook (apply|forget|trial run)(?! --dry-run)")


def commands(page):
    found = []
    for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", PAGES[page], re.M | re.S):
        if language == "python" and block.startswith("import tokenbook"):
            found.append(f"python - <<'END'\n{block}END")
        elif language == "sh" and "input=$(cat)" in block:  # a script, whose lines go together
            found.append(block)
        elif language == "sh":
            typed = block.replace("\\\n", "").splitlines()
            found += [line for line in typed if OURS.search(line.partition("  #")[0])]
    return found


# The reference's examples come from the help pages, and test_help.py runs those.
SHOWN = {page: found for page in PAGES if page != REFERENCE and (found := commands(page))}


def give_things_to_forget(world):
    laptop = world.other("laptop")
    laptop.write(lines.reply("far", session="far", o=5))
    world.run("merge", laptop.dump())
    world.write(lines.reply("old", session="4961872e-0000", o=5), name="old.jsonl")
    secret = lines.reply("secret", session="secret", o=5, cwd=f"{world.home}/code/secret")
    world.write(secret, name="secret.jsonl")
    colleague = world.home / "mnt" / "colleague" / ".claude"
    shutil.copytree(laptop.claude, colleague)
    world.run("daily", "--claude-dir", colleague)


def test_commands_are_found():
    assert sum(map(len, SHOWN.values())) > 60


@posix_only
@pytest.mark.timeout(400)
@pytest.mark.parametrize("page", SHOWN, ids=lambda path: path.name)
def test_a_pages_commands_run(world, page):
    user = TypingUser(world, Path(sys.executable).parent, is_quick=True)
    if any("forget" in line for line in SHOWN[page]):
        give_things_to_forget(world)
    if any("doctor" in line for line in SHOWN[page]):
        user.types("tokenbook install")
    world.write_at_home(agents.ROLLOUT, agents.meta(), agents.turn(), agents.count((9, 0, 1)))
    world.write_at_home(agents.CHAT, agents.header(), agents.message(output=1))
    for folder in ("shared/usage", "team"):
        (world.home / folder).mkdir(parents=True)
    for line in SHOWN[page]:
        user.types(ASKS_FIRST.sub(r"\g<0> --yes", OUTSIDE.sub(f"{world.home}/", line)))
