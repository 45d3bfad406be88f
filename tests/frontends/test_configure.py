import asyncio
import os
import stat

import pytest

from tests.frontends.test_dashboard import Screen
from tests.support.status import configure, line, payload
from tests.support.world import posix_only
from tokenbook.core.errors import TokenbookError
from tokenbook.frontends.configure.app import Editor
from tokenbook.frontends.configure.choice import PRESETS
from tokenbook.frontends.configure.conf_file import ConfFile

NOON = 1_797_768_000_000
MINIMAL = ("left", "down", "down", "enter")
SEGMENTS = b"context cost / warning"


def edit(world, *keys, size=(80, 24)):
    """The screen after these keys. A function among them is called."""

    async def run():
        editor = Editor(ConfFile(str(conf(world))), lambda: NOON)
        async with editor.run_test(size=size) as pilot:
            for key in keys:
                key() if callable(key) else await pilot.press(key)
            await pilot.pause()
            return Screen(pilot).text if editor.return_code is None else "closed"

    return asyncio.run(run())


def conf(world):
    return world.claude / "statusline.conf"


def test_it_opens_on_the_default_line_within_80_by_24_and_records_nothing(world):
    text = edit(world)
    for shown in (
        "shop | main (2 files changed) | Opus 5.6, high effort",
        "session $0.42 | today $3.20 | cache expires 12:05, then ~$0.26 to rebuild",
        "5-hour limit 24% used, resets 14:00 | 7-day limit 57% used, resets Tue 14:00",
        *("of 80 columns", "of 60 columns", "[x] directory", "s Save", "q Quit", *PRESETS),
    ):
        assert shown in text
    assert [path for path in world.root.rglob("*") if path.is_file()] == []


def test_picking_ordering_and_breaking_give_the_line_that_the_preview_showed(world):
    configure(world, "style=labelled\nsegments=directory cost model\n")
    hide_directory, move_model_up = ["space"], ["down", "down", "u"]
    text = edit(world, *hide_directory, *move_model_up, "down", "n", "t", "s")
    assert conf(world).read_text() == "style=context-stats\nsegments=model / cost\n"
    assert "│ Opus 5.6·high  " in text and "│ $0.42  " in text and "Saved in" in text
    assert line(world, payload()) == "Opus 4.6\n$0.42"
    edit(world, "down", "space", "s")  # removes the break
    assert line(world, payload()) == "Opus 4.6 | $0.42"


def test_the_preview_wraps_to_each_width(world):
    assert "│ session $0.42 | today $3.20  " in edit(world, "w").partition("120 columns")[0]
    assert "high effort | context 26% used (52k of 200k)" in edit(world, "w", "w", size=(130, 24))


def test_every_segment_has_something_to_show_under_the_cursor(world):
    configure(world, "style=labelled\nsegments=pr caveman warning last_prompt tps delta account")
    assert "PR #42 | last prompt ~$0.07 | speed ~50.0 tokens/s | context grew 3k" in edit(world)
    assert "[CAVEMAN]" in edit(world, "down")
    assert "⚠ context 95% used: run /compact" in edit(world, "down", "down")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            b"\xef\xbb\xbfSegments = 'dir'  # mine\r\n# caf\xe9\r\n\r\nwhat?\r\nbudget_day=5",
            b"\xef\xbb\xbfSegments = %s  # mine\r\n# caf\xe9\r\n\r\nwhat?\r\nbudget_day=5\r\n"
            b"style=labelled\r\n",
        ),
        (
            b"# style=x\nstyle: context-stats\nsegments=git\nexport segments=pr\n"
            b"show_cost=no # hide\nshow_mi=false\n",
            b"# style=x\nstyle: labelled\nsegments=git\nexport segments=%s\n"
            b"show_cost=true # hide\nshow_mi=false\n",
        ),
        (b"style=\rsegments= # none\r", b"style=labelled\rsegments= %s # none\r"),
    ],
)
def test_a_save_keeps_every_other_byte(world, before, after):
    configure(world, before)
    edit(world, *MINIMAL, "s")
    assert conf(world).read_bytes() == after % SEGMENTS
    assert line(world, payload()) == "context 26% used (52k of 200k) | session $0.42"


def test_saving_context_stats_line_unchanged_keeps_that_line(world):
    configure(world, "show_mi=true\nshow_delta=false\ncontext_warning=10%\n")
    before = line(world, payload(), NO_COLOR="")
    edit(world, "s")
    assert line(world, payload(), NO_COLOR="") == before


@posix_only
def test_a_link_and_its_permissions_stay_as_does_an_edit_made_meanwhile(world):
    (real := world.home / "dotfiles.conf").write_text("")
    real.chmod(0o640)
    world.claude.mkdir()
    conf(world).symlink_to(real)
    edit(world, *MINIMAL, lambda: real.write_text("budget_day=5\n"), "s")
    assert conf(world).is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640
    assert real.read_bytes() == b"budget_day=5\nstyle=labelled\nsegments=%s\n" % SEGMENTS


def test_what_cannot_be_saved_is_said_and_the_editor_stays(world):
    configure(world, "segments=cost")
    assert "Pick at least one" in edit(world, "space", "s")
    os.chmod(conf(world), stat.S_IREAD)
    assert "Not saved:" in edit(world, "t", "s")
    assert conf(world).read_text() == "segments=cost"


def test_quitting_asks_before_it_loses_a_change(world):
    assert edit(world, "q") == edit(world, "t", "q", "q") == "closed"
    assert "q again" in edit(world, "t", "q") and not conf(world).exists()
    assert edit(world, "t", "s", "q") == "closed" and conf(world).exists()


def test_a_file_in_another_encoding_is_left_alone(world):
    configure(world, "show_mi=true".encode("utf-16"))
    with pytest.raises(TokenbookError, match="Save it as UTF-8"):
        edit(world)


def test_without_a_terminal_it_says_what_to_do(world):
    said = world.run("configure", code=1).stderr
    assert "needs a terminal" in said and str(conf(world)) in said and "last_prompt" in said
