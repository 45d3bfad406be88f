"""What the site shows when there is nothing, too much, or something wrong."""

import os
import re
from datetime import UTC, datetime
from html import unescape
from pathlib import Path

import msgspec

from tests.support import advice, agents
from tests.support.git import Repo, commits
from tests.support.lines import agent_reply, calling, millis, prompt, reply, result
from tests.support.site import eventually, serving_here
from tests.support.world import posix_only
from tokenbook.agent_settings.applied import record_file
from tokenbook.ledger.db.database import open_ledger
from tokenbook.reports.budget.stops import HALTED, Memory, Stop
from tokenbook.statusline import hook_notes

SCREENS = ("/", "/explore", "/session", "/advice", "/limits")
OPUS = "claude-opus-4-7"


def settled(site, path):
    def drawn():
        page = site.get(path)
        return None if "data-behind" in page.text else page

    return eventually(drawn, 90)


def test_an_empty_ledger_says_where_it_looked(world):
    with serving_here() as site:
        pages = {path: settled(site, path) for path in SCREENS}
    assert {page.status for page in pages.values()} == {200}
    for path in SCREENS[:3]:
        assert "No responses yet" in pages[path].text and str(world.claude) in pages[path].text


def test_a_bad_address_gets_its_cause(world):
    world.write(reply("a", o=5))
    with serving_here() as site:
        for path, status, words in [
            ("/session?id=nope", 404, "starts with &#x27;nope"),
            ("/prompt?id=nope", 404, "starts with &#x27;nope"),
            ("/prompt", 404, "prompt"),
            ("/nowhere", 404, "no screen"),
            ("/?since=soon", 400, "is not a date"),
            ("/?stack=day", 400, "is not one of"),
            ("/explore?by=size", 400, "is not one of"),
            ("/explore?page=x", 400, "whole number"),
            ("/explore?where=model", 400, "KEY=VALUE"),
            ("/explore?where=project=%00", 404, "sessions in the project"),
            ("/explore?timezone=../../x", 400, "not a time zone"),
            (f"/explore?claude_dir={world.claude}", 400, "cannot name a file"),
            ("/advice?compact_at=much", 200, "Write it like 100k"),
            ("/?since=all&until=2026-12-31", 200, 'name="until" value="2026-12-31"'),
            ("/explore?where=model=none-such", 200, "No responses match"),
            ("/advice?since=2026-12-09&until=2026-12-01", 400, "From 2026-12-09 is after Through"),
        ]:
            page = settled(site, path)
            assert page.status == status and words in page.text, path
            assert not re.search(r"`|--[a-z]", re.sub("<[^>]*>", " ", page.text)) or status == 200
        kept = site.get("/explore?since=2026-12&where=branch=main&by=size&q=x").text
        assert 'data-query="since=2026-12&amp;where=branch=main&amp;q=x"' in kept
        assert "the view without <code>by=size</code>" in kept
        twice = site.get("/explore?since=2026-12&by=size&where=model").text
        assert "cannot be shown" in twice and "Last month" in twice
        assert site.get("/explore.csv?where=model").status == 400  # and not everyone's rows
        assert "Last month" in kept and "Remove the filter branch=main" in kept


def test_a_first_sync_that_is_still_running_has_a_screen(world):
    world.write(reply("a", o=1000))
    with open_ledger(str(world.ledger)) as ledger:
        held = ledger.sole_writer()
        held.__enter__()
        with serving_here() as site:
            waiting = site.get("/").text
            held.__exit__(None, None, None)
            assert "Reading your agents" in waiting and "<progress" in waiting
            assert "$0.0150" in settled(site, "/").text


def test_a_damaged_ledger_is_explained(world):
    world.data.mkdir()
    world.ledger.write_bytes(b"not a database" * 100)
    with serving_here() as site:
        assert "is damaged" in settled(site, "/").text


@posix_only
def test_a_file_that_cannot_be_read_is_reported_as_by_the_command_line(world):
    world.write(reply("a", o=5))
    os.symlink("loop.jsonl", world.path("loop.jsonl"))
    with serving_here() as site:
        served = site.get("/api/daily").json()
    assert served == world.json("daily") and served["problems"]


def test_another_agents_session_has_a_screen(world):
    world.write_at_home(agents.CHAT, agents.header(), agents.message(output=20))
    with serving_here() as site:
        [link] = set(re.findall(r'href="(/session\?id=[^"&]*)', settled(site, "/").text))
        page = site.get(link)
    assert page.status == 200 and "Output</dt><dd>20<" in page.text
    assert "Gemini CLI · " in page.text


def test_the_session_screen_keeps_to_the_chosen_source_or_project(world):
    world.write_at_home(agents.CHAT, agents.header(), agents.message(output=20))
    world.write(reply("a", 5, o=30, session="old", cwd="/work/api"), reply("b", 9, o=40))
    with serving_here() as site:
        for query, output in [
            ("", 40),
            ("source=gemini", 20),
            ("where=source=gemini&where=model=other", 20),
            ("where=project=/work/api", 30),
        ]:
            assert f"Output</dt><dd>{output}<" in settled(site, f"/session?{query}").text, query


def test_each_agents_limits_are_drawn_apart(world):
    now = datetime.now(UTC)
    count = agents.count((1000, 0, 100), at=now.isoformat())
    window = {"used_percent": 15, "window_minutes": 300, "resets_at": int(now.timestamp()) + 9000}
    count["payload"]["rate_limits"] = {"limit_id": "codex", "primary": window}
    world.write_at_home(agents.ROLLOUT, agents.meta(), agents.turn(), count)
    world.write(reply("a", now.isoformat(), o=1000))
    with serving_here() as site:
        overview, limits = (settled(site, path).text for path in ("/", "/limits"))
        [link] = re.findall(r'href="(/limits\?window=[^"]*)"', limits)
        chosen = settled(site, link).text
    for page in (overview, limits, chosen):
        assert page.count("<strong>15%</strong>") == 1 and "Codex CLI 5-hour window" in page
    claude, codex = limits.split("<h2>Codex CLI</h2>")
    assert "$0.0150" in claude and "gpt-5.5" not in claude
    assert "$0.0080" in codex and "claude-" not in codex
    assert "<h2>Claude Code</h2>" not in chosen
    assert "/explore?where" not in limits  # it would show all the history, not this window


def test_an_id_on_a_screen_picks_out_one_session_and_a_title_stays(world):
    title = {"type": "custom-title", "customTitle": "Hi", "sessionId": "titled-session"}
    world.write(
        prompt(promptId="p1", session="abcdefgh-1-long"),
        reply("a", 1, o=9, session="abcdefgh-1-long"),
        reply("b", 2, o=5, session="abcdefgh-2-long"),
    )
    world.write(reply("c", 3, o=5, session="titled-session"), title, name="titled-session.jsonl")
    with serving_here() as site:
        for path in ("/explore?by=session&q=gh-1", "/session?id=abcdefgh-1", "/prompt?id=p1"):
            assert "abcdefgh-1<" in settled(site, path).text, path
        assert ">Hi</a>" in settled(site, "/").text


def test_all_the_history_begins_with_its_first_month(world):
    subagent = (agent_reply(n, f"2025-03-05T10:00:{n:02}Z", o=90_000, model=OPUS) for n in range(9))
    world.write(reply("a", "2025-03-04T10:00:00Z", o=5), *subagent)
    with serving_here() as site:
        text = settled(site, "/advice?since=all").text
    assert "--since 2025-03" in text and "1970" not in text


def test_a_screenshot_is_shown_as_one_and_ranks_by_what_it_adds(world):
    image = [{"type": "image", "source": {"type": "base64", "data": "aGk="}}]
    world.write(
        prompt(promptId="p1"),
        reply("a", 1, i=9, message=calling("Bash", "t1")),
        result("x" * 500, "t1", 2),
        reply("b", 3, i=99, message=calling("Screenshot", "t2")),
        result(image, "t2", 4),
        reply("c", 5, i=999),
    )
    with serving_here() as site:
        results = settled(site, "/prompt?id=p1").text.split("Tool results")[-1]
    assert ">Images<" in results and results.index("Screenshot") < results.index("Bash")


def test_budgets_and_their_stops_stand_on_overview_limits_and_the_session(world):
    world.write(reply("a", 1, o=400_000))  # $6
    world.write(reply("b", 2, o=5, session="calm"), name="calm.jsonl")
    with serving_here(lambda: millis(60)) as site:
        assert "No budget is set" in settled(site, "/").text
        world.run("budget", "set", "day=5", "--stop")
        assert re.search(r'card notice">[^<]*\$6\.00', settled(site, "/").text)
    stops = [Stop(millis(n), "day", 5, 6, HALTED, "s1", "claude", "p") for n in range(12)]
    folder = Path(hook_notes.sessions_folder(str(world.data)))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "s1.json").write_bytes(msgspec.json.encode(Memory(stops=stops)))
    with serving_here(lambda: millis(60)) as site:
        paths = ("/", "/limits?stops=2", "/session?id=s1", "/session?id=calm")
        overview, limits, stopped, calm = (settled(site, path).text for path in paths)
    assert "stops: exceeded" in overview and "12 stops" in overview
    assert "stops: exceeded" in limits and "Rows 11 to 12 of 12" in limits
    assert "Stopped by a budget" in stopped and "Stopped by a budget" not in calm


def test_a_change_that_was_made_stands_on_overview_and_advice(world):
    advice.with_idle_tools(world)
    advice.apply_at(world, advice.DAY, "unused_tools")
    [made] = world.json("advise")["applied"]
    with serving_here() as site:
        for path in ("/?since=all", "/advice?since=all"):
            text = unescape(settled(site, path).text)
            assert "The changes that you made" in text and made["notes"][0] in text, path


def test_advice_has_the_warnings_of_its_command(world):
    advice.with_idle_tools(world)
    advice.apply_at(world, advice.DAY, "unused_tools")
    Path(record_file(str(world.data))).write_text("{")
    assert "is damaged" in world.run("advise").stderr
    with serving_here() as site:
        assert "is damaged" in settled(site, "/advice?since=all").text


def test_advice_leads_to_every_session_of_its_saving(world):
    for n in range(1, 6):
        world.write(
            reply(f"r{n}", n, o=n * 100_000, model=OPUS, session=f"s{n}"), name=f"{n}.jsonl"
        )
    [item] = (one for one in world.json("advise")["advice"] if one["code"] == "main_model")
    with serving_here() as site:
        card = settled(site, "/advice?since=all").text
        [link] = re.findall(r'href="([^"]*main_model)"[^>]*>2 more sessions', card)
        listed = settled(site, unescape(link)).text
    savings = [float(one) for one in re.findall(r"~\$([\d.]+)", listed.split("<tbody")[1])]
    assert re.findall(r"/session\?id=(s\d)", listed) == ["s5", "s4", "s3", "s2", "s1"]
    assert round(sum(savings), 2) == round(item["saving_usd"], 2)


def test_outcomes_and_people_stand_in_overview_report_and_the_site(world):
    def shown(*command):
        return world.run(*command, "--format", "markdown").stdout

    shop = Repo.new(world.home / "shop")
    world.write(reply("talk", o=5, cwd=str(shop.path)))
    for command in ("overview", "report"):
        data = world.json(command)
        assert (data["outcomes"], data["people"]) == (None, None) and "People" not in shown(command)
    shop.git("switch", "-c", "fix", "main")
    commits(world, shop, 200_000, "file")  # $3
    shop.squash("fix", "A fix (#7)")
    bob = world.other("bob")
    bob.write(*(agent_reply(n, n, o=90_000, model=OPUS, session="b") for n in range(9)))
    world.run("merge", bob.dump("--team", "--person", "bob"))
    world.run("sync")
    with serving_here() as site:
        page = re.sub("<[^>]*>", " ", settled(site, "/?since=all").text)
    for text in (shown("overview", "--all"), shown("report"), page):
        outcomes, people = text.split("What became of the work")[1].split("People", 1)
        assert re.search(r"A merged pull request\W+\$3\.00", outcomes) and "bob" in people
    assert "The first advice for the team" in shown("overview", "--all")
    for command in (["overview", "--all"], ["report"]):
        data = world.json(*command)
        assert data["outcomes"]["rows"][0]["cost_usd"] == 3 and len(data["people"]["rows"]) == 2


def test_many_rows_come_in_pages(world):
    world.write(*(reply(str(n), n, o=n, session=f"s{n:03}") for n in range(1, 251)))
    with serving_here() as site:
        for page, expected in [(1, range(250, 150, -1)), (99, range(50, 0, -1))]:
            text = settled(site, f"/explore?by=session&page={page}").text
            assert list(map(int, re.findall(r'href="/session\?id=s(\d+)', text))) == list(expected)


def test_a_long_session_is_thinned_and_paged(world):
    replies = (reply(str(n), n, o=1, r=1000 + n) for n in range(1, 5001))
    world.write(prompt(promptId="p1"), *replies)
    with serving_here() as site:
        session, one = (settled(site, path).text for path in ("/session", "/prompt?id=p1"))
    assert "5,000" in session and "Rows 1 to 100 of 5,000" in one
    assert max(len(session), len(one)) < 300_000
