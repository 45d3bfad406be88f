"""Any address gives a page or a clear refusal, and any telemetry is counted or refused."""

import gzip
import json
from itertools import count
from urllib.parse import quote, urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine.test_config import CLEAN
from tests.fuzz.test_logs import TIMES, check_nothing_else_is_lost, mutated
from tests.fuzz.test_typed_files import damaged
from tests.support import lines, receiver
from tests.support.events import body, event
from tests.support.site import Site
from tests.support.world import World
from tokenbook.engine.keys.registry import KEYS
from tokenbook.frontends.web.app import SCREENS
from tokenbook.reports.registry import REPORTS, report_named

_numbers = count()
MARKUP = "<zq7>"
VALUES = st.sampled_from(
    [
        *("", " ", "0", "1", "-1", "1.5", "9" * 30, "1e400", "nan", "²", "٣", "true", "all", "s1"),
        *("\0", "\n", "%", "*", "[", ",", "=", "..", "~", "é", "x" * 3000, f'">{MARKUP}', b"\xff"),
        *("0001", "0001-01-01", "9999-12", "9999-12-31", "2026-02-30", "2026-12", "99999999d"),
        *("7d", "100k", "5m", "Pacific/Kiritimati", "Etc", "all=haiku", "cost", "billed", *TIMES),
        *KEYS,
        *(f"{key}={value}" for key in KEYS for value in ("", MARKUP)),
    ]
)
FILES = ("/explore.csv", "/statement", "/statement.csv", "/values")
OF_SCREENS = (
    "since until timezone project source where id by then sort q page stack window to from"
    " order key rebuilds results stops effort tool_output"
    " model_for compact_at trim_start main_cache_lifetime no_fast"
)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    user = World(tmp_path_factory.mktemp("served").resolve())
    user.write(
        lines.prompt(uuid="u0"),
        lines.reply("a", 1, o=5, w=9000, message=lines.calling("Read")),
        lines.result("text"),
        lines.reply("b", 4000, o=7, w=9000),
    )
    user.write_config(CLEAN)
    receiver.choose_port(user)
    site = Site(user.start(*receiver.SERVE, cwd=user.home))
    try:
        assert site.get("/api/daily").status == 200
        yield user, site
    finally:
        site.stop()


def answer_to(site, path, names, data):
    pairs = data.draw(st.lists(st.tuples(st.sampled_from(names), VALUES), max_size=2))
    answer = site.get(f"{path}?{urlencode(pairs)}")
    assert answer.status in (200, 400, 404), answer.text
    return answer


@settings(max_examples=settings().max_examples * 3)
@given(st.sampled_from([*SCREENS, *FILES, quote(f"/{MARKUP}\0/..")]), st.data())
def test_any_address_of_a_screen(served, path, data):
    assert MARKUP not in answer_to(served[1], path, OF_SCREENS.split(), data).text


@settings(max_examples=settings().max_examples * 4)
@given(st.sampled_from(list(REPORTS)), st.data())
def test_any_question_to_the_api(served, name, data):
    names = [option.name for option in report_named(name).options]
    answer = answer_to(served[1], f"/api/{name}", [*names, "format", "unknown"], data)
    assert bool(answer.json().get("error")) == (answer.status != 200)


@st.composite
def damaged_body(draw):
    """Its events are of the session `odd`, unless that name is what was damaged."""
    more = {"cost_usd": 0.5, "user.email": "ann@example.com", "prompt.id": "p", "effort": "high"}
    one = event("odd", i=1, o=2, w=3, r=4, session="odd", agent_id="a1", **more)
    return draw(mutated([json.loads(body(one))]) | damaged(body(one).decode()))


@given(damaged_body(), st.booleans(), st.integers(0, 400), st.sampled_from([0, 1, 400]))
def test_any_body_is_taken_or_refused_and_the_next_is_counted(served, sent, is_zipped, at, lost):
    user, site = served
    if is_zipped:
        zipped = gzip.compress(sent, mtime=0)
        sent = zipped[:at] + zipped[at + lost :]
    answer = receiver.post(user, sent, {"Content-Encoding": "gzip" if is_zipped else "identity"})
    assert (answer.status, bool(answer.json().get("message"))) in ((200, False), (400, True))

    name = f"whole{next(_numbers)}"
    assert receiver.post(user, body(event(name, o=1234, session=name))).json() == {}
    rows = site.get("/api/usage?by=session").json()["rows"]
    assert {row["session"]: row["output_tokens"] for row in rows}[name] == 1234


@settings(max_examples=settings().max_examples // 8)
@given(st.lists(damaged_body(), min_size=1, max_size=4))
def test_a_damaged_line_of_a_collectors_file_loses_no_other(world, bodies):
    user = world.other(f"user{next(_numbers)}")
    first, last = (body(event(name, o=o, session=name)) for name, o in (("a", 10), ("z", 200)))
    (user.root / "events").write_bytes(first + b"".join(bodies) + last)
    user.run("merge", user.root / "events")
    assert user.by("session").items() >= {("a", 10), ("z", 200)}
    check_nothing_else_is_lost(user)
