"""Whatever the MCP server is sent, it gives a small result or a clear error, and goes on."""

import json
import os
import random

from hypothesis import given
from hypothesis import strategies as st

from tests.support import lines
from tests.support.mcp import serve
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.engine.keys.registry import KEYS
from tokenbook.frontends.mcp.calls import answer_call, error_text
from tokenbook.frontends.mcp.fitting import compact
from tokenbook.frontends.mcp.tools import TOOLS

EXAMPLES = int(os.environ.get("EXAMPLES", "30"))
WORDS = [
    *("s1", "current", "shop", ".", "..", "~", "~nobody", "/", "*", "%", "(none)", "(unknown)"),
    *("7d", "0h", "2026-12", "2026-12-20", "0001-01-01", "9999-12-31", "9" * 30 + "d", "1", "²"),
    *("cost", "", " ", "\0", "'", "\n", "\u2028", "x" * 1000, "--json", ",", "="),
]
TEXTS = st.sampled_from([*WORDS, *KEYS]) | st.text(max_size=4)
CONDITIONS = st.builds("{}={}".format, st.sampled_from(list(KEYS)), TEXTS)
ODD = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2),
    max_leaves=3,
)


@st.composite
def calls(draw):
    tool = TOOLS[draw(st.sampled_from(["usage", *TOOLS]))]
    names = draw(st.lists(st.sampled_from(tool.arguments), min_size=1, max_size=2))
    likely = {"where": st.lists(CONDITIONS, max_size=2), "by": st.sampled_from(list(KEYS))}
    return tool, {name: draw(likely.get(name, TEXTS) | TEXTS | ODD) for name in names}


def test_any_arguments(world):
    world.write(lines.prompt(), lines.reply("a", i=5, o=7), lines.agent_reply(o=11))
    outcomes = set()

    @given(st.lists(calls(), min_size=4, max_size=4))
    def check(batch):
        for tool, arguments in batch:
            try:
                data = answer_call(user_workspace(), tool, arguments, lambda: None)
            except TokenbookError as error:
                assert 10 < len(error_text(tool, error).encode().decode()) < 1100
                outcomes.add("error")
            else:
                assert len(compact(data).encode().decode()) <= (
                    8000 if "top" in arguments else 3000
                )
                assert data.get("totals", {}).get("output_tokens", 0) in (0, 7, 11, 18)
                outcomes.add("result")

    check()
    assert outcomes == {"error", "result"}


def test_any_lines(world):
    world.write(lines.reply("a", o=7))
    chance = random.Random(0)
    call = {"name": "usage", "arguments": {"by": ["model"]}, "_meta": {"claudecode/toolUseId": "t"}}
    sound = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    junk = [b"", b"\0", b"\xff", b"\r", b'"', b"\\ud800", b"[", b"}", b"9" * 5000, b"null", b"NaN"]
    odd = [None, 1.5, -1, [], {}, "\ud800", "", "x" * 100_000, {"claudecode/toolUseId": [1]}]

    def damaged():
        line = json.dumps(sound).encode()
        at = chance.randrange(len(line))
        return line[:at] + chance.choice(junk) + line[at + chance.randrange(4) :]

    sent = [*junk, b"[" * 100_000, b"\xef\xbb\xbf{}", json.dumps([sound]).encode()]
    sent += [json.dumps(sound | {key: one}).encode() for key in sound for one in odd]
    for asked in (call, call | {"name": "session", "arguments": {}, "_meta": {}}):
        requests = (sound | {"params": asked | {key: one}} for key in call for one in odd)
        sent += [json.dumps(request).encode() for request in requests]
    sent += [damaged() for _ in range(2 * EXAMPLES)]
    with serve(world) as server:
        for line in sent:
            server.send(line)
            assert server.request("ping")["result"] == {}, line[:200]
        assert server.data("usage")["totals"]["output_tokens"] == 7
    assert server.process.returncode == 0
    assert b"Traceback" not in (world.root / "mcp.log").read_bytes()
