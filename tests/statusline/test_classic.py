"""The line that context-stats 2.0.0 gives. The expected text is what that program printed."""

import json

import pytest

from tests.support.status import configure, line, payload, rows, run, segment
from tests.support.world import PUBLIC

SAMPLES = PUBLIC.parent / "context-stats"
needs_samples = pytest.mark.skipif(
    not SAMPLES.exists(), reason="context-stats' samples are not here"
)


@needs_samples
def test_a_session_gives_the_same_lines_and_state_file(world):
    configure(world, (SAMPLES / "statusline.conf").read_bytes())
    inputs = (SAMPLES / "payloads.jsonl").read_bytes().splitlines()
    expected = (SAMPLES / "statusline.plain.txt").read_text(encoding="utf-8").splitlines()
    assert [line(world, one) for one in inputs] == expected
    session = json.loads(inputs[0])["session_id"]
    theirs = (SAMPLES / f"statusline.{session}.state").read_text(encoding="utf-8").splitlines()
    assert [row[1:] for row in rows(world, session)] == [row.split(",")[1:] for row in theirs]


@needs_samples
def test_every_zone_boundary(world):
    configure(world, "show_mi=true\nshow_cost=false\nshow_session=false\nshow_delta=false")
    for row in (SAMPLES / "zones.tsv").read_text(encoding="utf-8").splitlines()[1:]:
        window, used, expected = row.split("\t")
        shown = line(world, payload(int(used), window=int(window)))
        if int(used) <= int(window):
            assert shown == expected
        else:  # context-stats believes a window that is smaller than its contents
            assert ("(1M assumed)" if int(used) <= 10**6 else "window unknown") in shown


def test_every_segment_with_its_default_colour(world):
    configure(world, "show_mi=true\nshow_tps=true\nshow_account=true")
    (world.claude / ".claude.json").write_text(
        '{"a": 1, "oauthAccount" : {"emailAddress": "a@b.c"}}'
    )
    line(world, payload(31_000, api=30_000))
    given = payload(api=44_000, effort={"level": "high"}, pr={"number": 42})
    assert line(world, given, NO_COLOR="").replace("\x1b", "E") == (
        "E[0;36mshopE[0m | E[2m#42E[0m | E[0;33m148,000 (74.0%)E[0m·E[0;33mCodeE[0m·E[0;33mᗤE[0m"
        " | E[0;32mMI:0.911E[0m | E[2m50.0 tok/sE[0m | E[2m+21,000E[0m | E[2m$0.42E[0m"
        " | E[2mOpus 4.6·highE[0m | E[2ma@b.cE[0m | E[2ms1E[0m"
    )


def test_colours_and_their_fallbacks(world):
    configure(
        world,
        "color_blue=#010203\ncolor_green=blue\ncolor_context_length=bright_black\n"
        "color_separator=yellow\ncolor_cost=bold_white\nshow_mi=true\nshow_session=false",
    )
    assert line(world, payload(), NO_COLOR="").replace("\x1b", "E") == (
        "E[38;2;1;2;3mshopE[0m | E[0;90m148,000 (74.0%)E[0m·E[0;33mCodeE[0m·E[0;33mᗤE[0m"
        " | E[0;34mMI:0.911E[0m | E[1;97m$0.42E[0m | E[0;33mOpus 4.6E[0m"
    )


@pytest.mark.parametrize(
    ("conf", "given", "expected"),
    [
        (
            "token_detail=false\nautocompact=true\nshow_pacman=false",
            payload(),
            "103.0k (51.5%)·Code",
        ),
        ("token_detail=false", payload(199_500), "500 (0.2%)·Dead·×"),
        ("token_detail=false", payload(160_000, window=1_400_000), "1.2M (88.6%)·Pricing·$"),
        ("zone_std_dump_ratio=0.6", payload(85_000), "115,000 (57.5%)·Plan·ᗧ"),
        ("", payload(80_000), "120,000 (60.0%)·Dump·ᗣ"),
        ("", payload(400_000, window=10**6), "600,000 (60.0%)·ExDump·ᗢ"),
        ("autocompact=on\nautocompact_reserve=33k", payload(85_000), "82,000 (41.0%)·Dump·ᗣ"),
        ("autocompact=on", payload(251_014, window=10**6, percent=63), "148,986 (14.9%)·Dump·ᗣ"),
    ],
)
def test_context(world, conf, given, expected):
    assert segment(world, "context", given, conf) == expected


@pytest.mark.parametrize(
    ("budget", "shown"), [(4999, "4999"), (9999, "9k"), (21_500, "22k"), (1_500_000, "1M")]
)
def test_thinking_budget(world, budget, shown):
    given = payload(model={"display_name": "Opus", "thinking": {"budget": budget}})
    configure(world, "show_session=false")
    assert line(world, given).endswith(f"Opus·{shown} tokens thinking")


@pytest.mark.parametrize(
    "conf",
    [
        b"show_cost=false\nshow_session=false",
        b"\xef\xbb\xbfshow_cost=false\r\nshow_session=false\r\n",
        b"show_cost=0\nshow_session=no\nshow_account=off",
        b"show_cost=false # hide\nshow_session = 'OFF'#too",
        b'# caf\xe9\nSHOW_COST="false"\n\n  Show_Session\t=\tFalse',
    ],
)
def test_settings_as_people_type_them(world, conf):
    configure(world, conf)
    (world.claude / ".claude.json").write_text('{"oauthAccount": {"emailAddress": "a@b.c"}}')
    assert run(world, payload()) == ("shop | 148,000 (74.0%)·Code·ᗤ | Opus 4.6", "")


def test_a_bad_setting_warns_and_keeps_its_default(world):
    configure(
        world,
        "show_mi=true\nmi_curve_beta=inf\nshow_cots=false\ncolor_cost=\x1b[5m\nshow_account=maybe",
    )
    shown, warnings = run(world, payload())
    assert shown == "shop | 148,000 (74.0%)·Code·ᗤ | MI:0.911 | $0.42 | Opus 4.6 | s1"
    assert [one.split(":")[2] for one in warnings.splitlines()] == ["2", "3", "4", "5"]
    assert warnings.startswith("[statusline] warning:")


def test_delta_is_stable_on_a_redraw_and_skips_the_zeros_of_a_compaction(world):
    shown = [segment(world, "delta", payload(used)) for used in (80_000, 90_000, 90_000, 0, 91_000)]
    assert shown == [None, "+10,000", "+10,000", None, "+1,000"]


def test_without_an_id_nothing_is_borrowed_from_another_session(world):
    line(world, payload(10_000))
    assert segment(world, "delta", payload(50_000, session_id=None)) is None


def test_speed_is_output_over_api_time_without_other_calls_time(world):
    steps = [
        (1, 100, 1000),
        (2, 500, 11_000),
        (3, 500, 211_000),
        (4, 1, 211_000),
        (4, 300, 221_000),
    ]
    shown = [segment(world, "tps", payload(n * 1000, output=o, api=api)) for n, o, api in steps]
    assert shown == [None, "50.0 tok/s", "50.0 tok/s", "50.0 tok/s", "40.0 tok/s"]
    last = payload(4000, output=300, api=221_000)
    assert segment(world, "tps", last, "tps_window=1\ntps_precision=0\ntps_unit=t/s") == "30 t/s"
