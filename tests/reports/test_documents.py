import json
import re
import shlex
import shutil

import pytest

from tests.support.lines import agent_reply, boundary, calling, reply, result
from tests.support.sampled import SESSION, write_samples
from tests.support.status import line, payload, state_file
from tests.support.world import DATA


def section(text, title):
    return text.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


def test_a_sampled_export_adds_up_every_request_and_judges_the_compaction_by_what_came_before(
    world,
):
    write_samples(world)
    text = world.run("export").stdout
    for expected in (
        "**Total tokens:** ≥840,400",
        "**Output:** ≥11,400",
        "**Cache hit rate:** 77.1%",
        "**Largest jump:** 26,000",
        "**Speed:** 50.0 tok/s",
        "**Lines changed:** +12 -3",
        "| 158,000 | 30,000 | 0.346 | late (inferred: the context shrank) |",
        "    line [18000, 24000, 31000, 52000, 78000, 95000, 120000, 143000, 158000, 30000,",
        '    "Small" : 6\n    "Medium" : 2\n    "Large" : 2\n    "Very large" : 1\n',
        '    "Extremely large" : 1',
    ):
        assert expected in text
    assert "1 compaction came late" in section(text, "Key Takeaways")
    assert re.findall(r"^##+ (.*)", text, re.MULTILINE)[:7] == [
        "Key Takeaways",
        "Executive Snapshot",
        "Summary",
        "Visual Summary",
        "Context Trend",
        "Zone Distribution",
        "Final Context Composition",
    ]


def test_a_recorded_export(world):
    world.write(
        reply("a", 1, w=100_000, o=1000),  # $0.39
        agent_reply(at=2, i=100_000),  # $0.30
        reply("b", 3, r=100_000, w=60_000),  # $0.255
        boundary(4, preTokens=161_000, postTokens=9000),
        reply("c", 5, w=20_000),  # $0.075
    )
    text = world.run("export", "-o", "-").stdout
    assert "4 responses cost ≥$1.02 at list price.** Cache write tokens were \\~66%" in text
    assert "Subagents were \\~29% of the cost" in text
    assert "line [0.39, 0.945, 1.02]" in text and "line [60000, 0]" in text
    assert "| 161,000 | 9,000 | 0.278 | late |" in text
    assert "200,000 (assumed from the model)" in text and "**Speed:** unknown" in text


def test_a_window_once_outgrown_stays_extended(world):
    world.write(reply("a", 1, r=300_000), boundary(2), reply("b", 3, r=100_000))
    assert world.json("session")["context"]["zone"] == "Plan"


def test_a_session_with_readings_agrees_in_every_view(world):
    world.write(reply("a", 1, r=100_000, i=5, o=50), reply("b", 2, r=259_995, i=5, o=700))
    line(world, payload(100_005, output=50, window=10**6, api=1000))
    shown = line(world, payload(260_000, window=10**6, api=15_000, cost=0.11927850))
    assert "context 26% used (260k of 1M)" in shown and "$0.12" in shown
    for command in ("session", "export", "graph"):
        text = world.run(command).stdout
        assert re.search(r"(, large|Large context)\b", text) and "assumed" not in text
        assert "$0.1193" in text and "359,995" in text
    assert "740,000 free" in text and "50.0 tok/s" in text


def test_a_forks_lines_leave_out_those_it_inherited(world):
    def counter(session, lines):
        fields = {
            "totalCostUSD": 1,
            "startTime": 5,
            "totalLinesAdded": lines,
            "totalLinesRemoved": 0,
        }
        return {"type": "cost-state", "sessionId": session, **fields}

    world.write(reply("a", 1, i=1), counter("s1", 100))
    world.write(reply("b", 9, i=1, session="s2"), counter("s2", 130), name="s2.jsonl")
    assert "| shop | 2 | 130 | 0 |" in world.run("report").stdout


@pytest.fixture
def two_weeks(world):
    opus = {"model": "claude-opus-5-6", "session": "s2", "cwd": "/work/api"}
    world.write(
        reply("a", "2026-12-20T23:30:00Z", i=1_000_000),  # a Sunday: $3
        reply("b", "2026-12-21T09:00:00Z", r=1_000_000),  # $0.30
    )
    world.write(
        reply("c", "2026-12-21T09:59:00Z", i=100_000, o=50_000, **opus), name="s2.jsonl"
    )  # $1.40


def test_a_report(world, two_weeks):
    text = world.run("report").stdout
    assert "2 sessions cost $4.70 at list price" in section(text, "Key Findings")
    assert "| opus | 1 | 1 | 100,000 | 50,000 | 0 | 0 | 0% | $1.40 | 29.8% | $0.00933 |" in text
    assert "| s2 | api |" in section(text, "Cost Optimization Analysis").partition("under 10%")[2]
    assert re.findall(r"\| (s\d) \|", section(text, "Cost Efficiency")) == ["s1", "s2"]
    assert re.findall(r"\| (2026-W\d+) .*\| (\$\S+) \|", text) == [
        ("2026-W51", "$3.00"),
        ("2026-W52", "$1.70"),
    ]
    assert "Unknown" in section(text, "Code Productivity")
    assert re.findall(r"^\| (\w+) .* (\S+%) \|$", section(text, "Projects"), re.MULTILINE) == [
        ("shop", "70.2%"),
        ("api", "29.8%"),
    ]


def test_a_reports_weeks_start_on_the_configured_day(world, two_weeks):
    world.write_config('week_starts = "sunday"')
    text = world.run("report").stdout
    weeks = section(text, "Weekly Activity Trend")
    assert re.findall(r"\| (2026-\S+) .*\| (\$\S+) \|", weeks) == [("2026-12-20", "$4.70")]
    assert "ISO" not in weeks
    days = re.findall(r"Sun|Mon|Sat", section(text, "Daily Activity Heatmap"))
    assert days[:3] == ["Sun", "Mon", "Sat"]
    # The JSON's rows stay in their released order: Monday's two responses, and Sunday's one.
    by_day = world.json("report")["recorded"]["responses_by_weekday_and_hour"]
    assert list(map(sum, by_day)) == [2, 0, 0, 0, 0, 0, 1]


def test_the_heat_map_is_in_local_time(world, two_weeks):
    text = section(
        world.run("report", "--timezone", "Asia/Kolkata").stdout, "Daily Activity Heatmap"
    )
    cells = {
        (row[0], hour): count
        for row in (line.strip("| ").split(" | ") for line in text.splitlines()[5:])
        for hour, count in enumerate(row[1:])
        if count != "·"
    }
    assert cells == {("Mon", 5): "1", ("Mon", 14): "1", ("Mon", 15): "1"}


def test_a_period_counts_by_response_time_not_session_start(world, two_weeks):
    assert "2 sessions cost $1.70" in world.run("report", "--since", "2026-12-21").stdout


@pytest.mark.parametrize(("model", "shown"), [("claude-sonnet-4-6", "$5.20"), ("m", r"\~$5.20")])
def test_samples_are_reported_apart_and_survive_a_counter_reset(world, two_weeks, model, shown):
    rows = [
        f"{1780000000 + n},0,0,{n + 1},1,0,0,{cost},0,0,old,{model},/p,200000\n"
        for n, cost in enumerate((4, 5, 0.2))
    ]
    state_file(world, "old").write_text("".join(rows))
    text = world.run("report").stdout
    assert "cost $4.70" in section(text, "Key Findings")
    found = section(text, "Sampled sessions: Key Findings")
    assert f"counted {shown}" in found and ("guess" in found) == (model == "m")


def test_a_filter_narrows_the_totals_and_the_heat_map(world, two_weeks):
    period = world.json("report", "--where", "model=claude-opus-5-6")["recorded"]
    assert period["totals"]["cost_usd"] == 1.40
    assert sum(map(sum, period["responses_by_weekday_and_hour"])) == 1


@pytest.mark.parametrize("command", ["export", "report"])
@pytest.mark.parametrize("form", ["markdown", "html"])
def test_redacting_leaves_no_name(world, command, form):
    names = {"cwd": "/QZX/QZXproject", "gitBranch": "QZXbranch"}
    reads = [reply(message=calling("Read", file_path="/QZXfile"), i=9, **names), result("x")]
    world.write(*reads, reply("b", 2, i=99, **names), {"type": "ai-title", "aiTitle": "QZXtitle"})
    write_samples(world)
    args = (command, "--format", form, "--project", "QZXproject")
    assert all(name in world.run(*args).stdout for name in ("QZXtitle", "QZXfile"))
    text = world.run(*args, "--redact").stdout
    assert (
        "QZX" not in text
        and re.search("project-[0-9a-f]{10}", text)
        and str(world.root) not in text
    )
    sampled = world.run(command, "--session", SESSION, "--redact").stdout
    assert "shop" not in sampled and re.search("project-[0-9a-f]{10}", sampled)


def test_names_stay_text_in_tables_and_mermaid(world):
    world.write(reply(i=1000, cwd='/a|b"<script>[red]```', model="claude-sonnet-4-6"))
    text = world.run("report").stdout
    assert '"a#124;b#34;#60;script#62;#91;red#93;#96;#96;#96;" : 0.003' in text
    assert r'| a\|b"&lt;script&gt;\[red\]\`\`\` |' in text and "<script>" not in text


@pytest.mark.parametrize(
    "lines",
    [
        [],
        [reply(model="<synthetic>")],
        [reply(i=1)],
        [agent_reply(i=1)],
        [reply(at=None, i=1, model="mystery")],
    ],
)
def test_sessions_with_next_to_nothing(world, lines):
    path = world.write(*lines)
    assert "Key Takeaways" in world.run("export", "--file", path).stdout
    assert "</html>" in world.run("export", "--file", path, "--format", "html").stdout
    assert "s1" in world.run("graph", "--file", path, "--type", "all").stdout
    if world.totals()["responses"]:
        assert "Key Findings" in world.run("report").stdout
    else:
        assert "nothing to report" in world.run("report", code=1).stderr


def test_a_session_of_20_000_responses_keeps_its_peak(world):
    world.write(
        *(reply(str(n), n, r=199_999 if n == 12_345 else 1000 + n % 7) for n in range(20_000))
    )
    text = world.run("export").stdout
    assert "| 12,346 |" in text and ", 199999, " in text and len(text) < 100_000
    chart = world.run("graph", "--type", "cumulative").stdout.splitlines()
    assert next(row for row in chart if row.startswith("  200k")).count("█") == 1


@pytest.mark.parametrize("command", ["export", "report"])
def test_files(world, command):
    args = (command, "--claude-dir", DATA / "client" / "subagent_edges", "-o")
    assert "out.md" in world.run(*args, "out.md").stdout
    assert (world.home / "out.md").read_text(encoding="utf-8").startswith("# ")
    world.run(*args, "out.HTML")
    assert (world.home / "out.HTML").read_text(encoding="utf-8").startswith("<!doctype")
    for path in ("missing/out.md", "."):
        assert f"cannot write {path}" in world.run(*args, path, code=1).stderr


def test_a_largely_unpriced_period_says_so_first_and_ranks_by_tokens(world):
    unpriced = [reply(f"u{n}", n, i=900, o=100, model="mystery") for n in range(200)]
    world.write(*unpriced, *(reply(f"p{n}", 300 + n, i=900, o=100) for n in range(6)))
    period = world.json("report")["recorded"]
    assert period["findings"][0].startswith("There is no price for 200 of 206 responses.")
    assert period["findings"][2].startswith("The model mystery used 97% of the tokens.")
    assert period["models"][0]["model"] == "mystery"
    assert "took 100%" not in world.run("report").stdout


def test_a_wholly_unpriced_period_draws_tokens(world):
    world.write(reply("a", 1, i=900, o=100, model="mystery"))
    text = world.run("report").stdout
    assert "Tokens by day" in text and "Tokens by Model" in text
    assert "Cost by" not in text and "unpriced each" not in text


def first_screen(text):
    return text.partition("\n## The advice in detail\n")[0]


def test_a_report_opens_with_the_cost_and_names_the_most_expensive_day(world, two_weeks):
    text = world.run("report").stdout
    assert "$4.70" in text.partition("\n## ")[0]
    day = "The most expensive day was 2026-12-20, at $3.00.** That is 64% of the period"
    assert day in first_screen(text)
    assert "most expensive day" not in world.run("report", "--since", "2026-12-21").stdout.lower()


@pytest.mark.parametrize("command", ["export", "report"])
@pytest.mark.parametrize(("output", "is_costly"), [(0, True), (1_000_000, False)])
def test_costly_rebuilds_are_among_the_takeaways(world, command, output, is_costly):
    # Each write is $0.375, and a read would have been $0.03. The output is $15.
    world.write(reply("a", 1, w=100_000, o=output), reply("b", 601, w=100_000))
    text = first_screen(world.run(command).stdout)
    assert ("Cache rebuilds were" in text) == is_costly
    assert ("were 46% of the cost." in text) == is_costly
    assert ("1 rebuild cost $0.3450 more" in text) == is_costly


def test_the_hint_makes_a_page_from_the_same_logs(world):
    folder = shutil.copytree(DATA / "client" / "interactive_branching", world.root / "their logs")
    findings = world.json("report", "--claude-dir", folder)["recorded"]["findings"]
    [hint] = [one.partition("run: tokenbook ")[2] for one in findings if "export" in one]
    world.run(*shlex.split(hint))
    assert (world.home / "session.html").read_text(encoding="utf-8").startswith("<!doctype")
    for command in ("report", "export"):
        assert "their logs" in section(
            world.run(command, "--claude-dir", folder).stdout, "Generate"
        )
        assert "their logs" not in world.run(command, "--claude-dir", folder, "--redact").stdout


def test_a_footer_has_the_filters(world, two_weeks):
    typed = "--since 2026-12-21 --until 2026-12-22 --where model=claude-opus-5-6"
    footer = section(world.run("report", *typed.split()).stdout, "Generate")
    assert f"with: tokenbook report {typed}\n" in footer


def test_a_mixed_report_is_split_by_source(world):
    world.write(reply(i=1_000_000))
    assert not section(world.run("report").stdout, "Sources")
    codex = world.root / "codex" / "sessions"
    codex.mkdir(parents=True)
    used = {"input_tokens": 1_000_000, "output_tokens": 0, "total_tokens": 1_000_000}
    counts = {"total_token_usage": used, "last_token_usage": used}
    lines = [
        ("session_meta", {"id": "c1", "cwd": "/work/shop"}),
        ("turn_context", {"model": "gpt-5"}),  # $1.25
        ("event_msg", {"type": "token_count", "info": counts}),
    ]
    records = [{"timestamp": "2026-12-20T12:00:00Z", "type": t, "payload": p} for t, p in lines]
    (codex / "rollout-c1.jsonl").write_text("".join(json.dumps(one) + "\n" for one in records))
    both = ("--claude-dir", world.claude, "--dir", f"codex={codex.parent}")
    text = world.run("report", *both).stdout
    assert "This covers 2 sources.** claude $3.00; codex $1.25." in first_screen(text)
    rows = re.findall(r"^\| (\w+) .* (\S+%) \|$", section(text, "Sources"), re.MULTILINE)
    assert rows == [("claude", "70.6%"), ("codex", "29.4%")]


@pytest.mark.parametrize("command", ["report", "export"])
def test_a_document_says_each_general_note_once(world, command):
    world.write(reply("a", 1, o=5), boundary(2), reply("b", 3, o=5))
    text = world.run(command, "--format", "markdown").stdout
    assert text.count("not what a subscription costs") == text.count("≥ means at least") == 1
