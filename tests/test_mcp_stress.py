"""Several MCP servers are asked at once, while their transcripts grow and other syncs run."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import lines
from tests.support.mcp import serve

ROUNDS = int(os.environ.get("STRESS_ROUNDS", "6"))
OUTPUT = {"s1": 1, "s2": 1000, "s3": 1_000_000}  # of each response, so that a stray one shows


@pytest.mark.timeout(30 * ROUNDS)
def test_each_caller_gets_its_own_exact_figures(world):
    turns, is_over = 3 * ROUNDS, threading.Event()

    def converse(session):
        with serve(world) as server:
            for turn in range(1, turns + 1):
                call = f"toolu_{session}_{turn}"
                message = lines.calling("mcp__tokenbook__session", call)
                fields = {"o": OUTPUT[session], "i": turn, "session": session, "message": message}
                line = lines.encode([lines.reply(call, turn, **fields)])
                world.append(line[:50], name=f"{session}.jsonl")
                meanwhile = {server.post("tools/call", name=one) for one in ("usage", "advise")}
                world.append(line[50:], name=f"{session}.jsonl")
                meta = {"claudecode/toolUseId": call}
                own = server.post("tools/call", name="session", _meta=meta)
                received = [server.receive() for _ in range(3)]
                replies = {one["id"]: one["result"] for one in received}
                assert replies.keys() == meanwhile | {own}
                assert not any(result.get("isError") for result in replies.values()), replies
                data = replies[own]["structuredContent"]
                assert (data["session"], data["context"]["tokens"]) == (session, turn)
                assert data["totals"]["output_tokens"] == turn * OUTPUT[session]

    def keep_syncing():
        while not is_over.is_set():
            process = world.start("sync")
            assert process.communicate(timeout=60) and process.returncode == 0

    world.write()
    with ThreadPoolExecutor(len(OUTPUT) + 1) as pool:
        syncs = pool.submit(keep_syncing)
        try:
            list(pool.map(converse, OUTPUT))
        finally:
            is_over.set()
        syncs.result()

    assert world.totals()["output_tokens"] == turns * sum(OUTPUT.values())
    assert world.sql("PRAGMA integrity_check") == [("ok",)]
    assert (world.root / "mcp.log").read_bytes() == b""
