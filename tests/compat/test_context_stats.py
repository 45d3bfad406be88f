"""The grammar of context-stats 2.0.0, for a user who has only its state files."""

import json

import pytest

from tests.support.sampled import SESSION, write_samples
from tests.support.status import configure, payload, state_file

ENTRY = "from tokenbook.frontends.context_stats.main import main; main()"


def run(world, *args, code=0, stdin=b""):
    process = world.start(*args, code=ENTRY, stdin=-1)
    out, err = process.communicate(stdin, timeout=60)
    assert process.returncode == code and b"Traceback" not in err, err
    return out.decode(), err.decode()


@pytest.fixture(autouse=True)
def samples(world):
    write_samples(world)


@pytest.mark.parametrize(
    "args",
    [
        f"{SESSION} graph --type cumulative --no-watch",
        f"graph {SESSION} --type cumulative --no-color",
        f"{SESSION} --type cumulative",
        "--type cumulative -w 5",
        f"-w {SESSION} --type=cumulative",
    ],
)
def test_graph_in_any_order(world, args):
    assert "Max: 158,000" in run(world, *args.split())[0]


def test_export_and_report_have_their_default_names(world):
    assert run(world, "export")[0].startswith(f"Exported to context-stats-{SESSION}.md")
    assert "840,400" in (world.home / f"context-stats-{SESSION}.md").read_text(encoding="utf-8")
    assert run(world, "ignored", "report")[0].startswith(
        "✓ Report generated: context-stats-report-20"
    )
    [report] = world.home.glob("context-stats-report-????????-??????.md")
    assert all(
        figure in report.read_text(encoding="utf-8") for figure in ("840,400", "11,400", "77.1%")
    )
    assert run(world, SESSION, "export", "-o", "-", "--no-color")[0].startswith("# Session")


def test_sessions(world):
    first, second = run(world, "sessions")[0].splitlines()
    assert first == SESSION and second.startswith("  shop · claude-opus-4-6 · 44K tokens · ")


@pytest.mark.parametrize(
    ("args", "code", "said"),
    [
        ("reprot", 1, "Did you mean report?"),
        ("s1 nonsense", 1, "unknown action"),
        ("../x graph", 1, "not a valid session id"),
        ("graph -w -1", 2, "-w"),
        ("graph --type pie", 2, "pie"),
        ("export --nope", 2, "--nope"),
        ("nonesuch export", 1, "no session"),
        ("export -o missing/x.md", 1, "cannot write"),
        ("report --since-days 1", 1, "nothing to report"),
        ("sessions --minutes 0", 1, "--minutes"),
        ("s1 sessions", 1, "no session id"),
        ("doctor --force", 1, "--fix"),
        ("explain", 1, "JSON"),
        ("s1 cache-warm on 1m", 1, "never warmed anything"),
        ("lone --no-watch", 1, "at least 2"),
    ],
)
def test_failures(world, args, code, said):
    state_file(world, "lone").write_text("1780000000,5\n")
    assert said in run(world, *args.split(), code=code)[1]


def test_help_version_and_no_data(world):
    assert run(world)[0] == run(world, "graph", "--help")[0]
    assert run(world, "report", "-V")[0].startswith("context-stats 2.0.0")
    assert "No data yet" in run(world.other("empty"), "graph", "--no-watch")[0]


def test_the_set_up_hint_and_doctor(world):
    (world.claude / "settings.json").write_text("{}")
    out, err = run(world, "explain", stdin=json.dumps(payload()).encode())
    assert "148,000" in out and "doctor --fix" in err
    configure(world, "suppress_setup_hint=true")
    assert run(world, "sessions")[1] == ""
    run(world, "doctor", code=1)
    assert "0 failures" in run(world, "doctor", "--fix")[0]
