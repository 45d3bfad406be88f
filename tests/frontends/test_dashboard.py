import asyncio
import shutil
import time

import pytest

from tests.support.lines import agent_reply, boundary, prompt, reply
from tests.support.sampled import write_samples
from tests.support.status import line, payload
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.frontends.dashboard.app import Dashboard
from tokenbook.frontends.dashboard.feed import Feed


class Screen:
    def __init__(self, pilot):
        self.pilot, self.press = pilot, pilot.press

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.pilot.app.screen._compositor.render_strips())

    async def shows(self, *texts):
        deadline = time.monotonic() + 30
        while not all(text in self.text for text in texts):
            assert time.monotonic() < deadline, self.text
            await self.pilot.pause(0.05)
        return self.text


def drive(steps, size=(80, 24)):
    async def run():
        feed = Feed(user_workspace(), {})
        async with Dashboard(feed, feed.detail(None), None).run_test(size=size) as pilot:
            await steps(Screen(pilot))

    asyncio.run(run())


def just_now():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


@pytest.fixture
def history(world):
    world.write(
        reply("a", 1, w=160_000),
        boundary(2, postTokens=9000),
        reply("b", 3, w=50_000),
        reply("c", 4, r=50_000, w=10_000, o=2000),
        agent_reply(at=5, i=10_000),
    )
    old = {"session": "old", "cwd": "/work/[red]api", "model": "claude-opus-5-6"}
    world.write(reply("o", -86_400, i=7777, **old), name="old.jsonl")


def test_the_whole_session_fits_80_by_24(history):
    async def steps(screen):
        text = await screen.shows("60,000 / 200k assumed (30% used)", "q Quit")
        words = " ".join(text.split())
        for expected in (
            "Medium context: /clear before a new task · room for ~14 more responses",
            "List cost ≥$0.9000",
            "Subagents 1",
            "Subagent cost $0.0300",
            "Compactions 1 (1 late)",
            "Cache expired",
            "Speed unknown",
            "┈Large┈",
            "▼",
        ):
            assert expected in words

    drive(steps)


def test_the_amounts_have_the_same_decimals(world):
    world.write(reply("a", 1, o=100_000), agent_reply(at=5, i=10_000))  # at $15 and $3 a million

    async def steps(screen):
        words = " ".join((await screen.shows("Subagent cost")).split())
        assert "List cost $1.53 " in words and "Subagent cost $0.03 " in words

    drive(steps)


def test_every_chart_help_and_a_narrow_window(history):
    async def steps(screen):
        titles = [
            "Growth per",
            "Cache reads",
            "Output tokens",
            "Cost so far",
            "Room score (1 = empty)",
            "Unknown: only",
        ]
        for key, title in zip("234567", titles, strict=True):
            await screen.press(key)
            await screen.shows(title)
        await screen.press("right", "question_mark")
        await screen.shows("pick a session")
        await screen.press("escape")
        await screen.pilot.resize_terminal(40, 20)
        await screen.shows("60,000 / 200k", "Context size", "$0.9000", "└")

    drive(steps)


def test_it_waits_then_follows_replies_and_new_sessions_and_outlives_the_files(world):
    async def steps(screen):
        await screen.shows("Waiting for the first response")
        world.write(reply("a", 1, i=11_111))
        await screen.shows("11,111 / 200k")
        world.append(reply("b", 2, i=22_222))
        await screen.shows("22,222 / 200k")
        shutil.rmtree(world.claude)
        await screen.pilot.pause(1)
        await screen.shows("22,222 / 200k", "33,333")
        world.write(reply("c", 3, i=44_444, session="s2"), name="deep/s2.jsonl")
        await screen.shows("44,444 / 200k", "s2")

    drive(steps)


def test_readings_bring_the_window_speed_limits_and_countdown(world):
    world.write(reply("a", 1, i=5, r=995, o=700), reply("b", just_now(), i=5, r=259_995, o=700))
    now = int(time.time())
    given = {
        "window": 10**6,
        "rate_limits": {"five_hour": {"used_percentage": 12, "resets_at": now + 60}},
        "prompt_cache": {"warm": True, "expires_at": now + 3000},
    }

    async def steps(screen):
        line(world, payload(1000, api=1000, **given))
        assert "context 26% used" in line(world, payload(260_000, api=15_000, **given))
        await screen.shows(
            "260,000 / 1M (26% used)",
            "Large context: consider /compact ·",
            "50.0 tok/s",
            "12% used",
            "5h limit resets",
            "49m left",
        )

    drive(steps)


def test_the_picker_pins_a_session_and_follow_lets_go(world, history):
    write_samples(world)

    async def steps(screen):
        await screen.press("s")
        await screen.shows("[red]api", "sampled")
        await screen.press("down", "enter")
        await screen.shows("[red]api · old", "pinned")
        await screen.press("s")
        await screen.shows("sampled")
        await screen.press("end", "enter")
        await screen.shows("44,000 / 200k (22% used)", "≥11,400")
        await screen.press("f")
        await screen.shows("shop · s1", "following")

    drive(steps)


@pytest.mark.parametrize(
    ("key", "name"), [("d", "2026-12-19"), ("p", "[red]api"), ("m", "claude-opus-5-6")]
)
def test_history_drills_down_to_a_session(history, key, name):
    async def steps(screen):
        await screen.press("h", key)
        await screen.shows(name, "$0.0311", f"History by {key}")
        await screen.press("down", "enter")
        assert "shop" not in await screen.shows("Sessions of", "$0.0311")
        await screen.press("enter")
        await screen.shows("7,777 / 1M")

    drive(steps)


@pytest.mark.parametrize(("conf", "is_still"), [("", False), ("reduced_motion=true", True)])
def test_reduced_motion(world, conf, is_still):
    world.write(reply(at=just_now(), i=1))

    async def steps(screen):
        assert ("● following" in await screen.shows("following")) == is_still

    (world.claude / "statusline.conf").write_text(conf)
    drive(steps)


def test_a_failure_is_shown_over_the_last_figures_until_it_is_mended(world, history):
    async def steps(screen):
        world.write_prices("nonsense")
        world.append(reply("d", 9, i=70_000))
        await screen.shows("TOML", "/ 200k")
        world.write_prices("")
        await screen.press("f")
        await screen.shows("70,000 / 200k")

    drive(steps)


def test_why_answers_each_question_for_the_session(history):
    async def steps(screen):
        await screen.press("w")
        await screen.shows("The logs show $0.9000")
        for key, text in (
            ("2", '"compaction" (inferred): $0.1725'),
            ("3", "(start-up load)"),
            ("4", "No official percentage"),
        ):
            await screen.press(key)
            await screen.shows(text)

    drive(steps)


def test_a_pipe_is_pointed_to_graph(world):
    assert "tokenbook graph" in world.run("watch", code=1).stderr


def test_prompts_are_listed_with_their_words_and_open(world):
    world.write(
        prompt("Fix [red]the bug", uuid="p1"),
        reply("a", 1, i=123_456),
        prompt("Thanks", 2, uuid="p2"),
        reply("b", 3, i=10),
    )

    async def steps(screen):
        await screen.press("p")
        text = await screen.shows("Fix [red]the bug", "Thanks", "$0.37")
        assert text.index("Thanks") < text.index("Fix")
        await screen.press("c")
        await screen.shows("Most expensive prompts")
        await screen.press("enter")
        await screen.shows("Prompt p1", "123,456")
        await screen.press("escape", "escape")
        await screen.shows("p Prompts")

    drive(steps)
