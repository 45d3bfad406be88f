"""Compares `--format ccusage` with what ccusage itself prints, key by key.

reports/ccusage/README.md says where the two differ. To show that there is no other cause,
`rewrite` takes those causes out of a copy of the logs, by reading their lines. ccusage on that copy
must then equal tokenbook on the logs as they were.
"""

import json
import math
from collections import defaultdict

from tests.support.lines import encode
from tests.support.world import DATA

ZONES = ("UTC", "Pacific/Auckland")
REPORTS = (
    "daily",
    "daily -i -o desc",
    "weekly",
    "weekly -w monday",
    "monthly",
    "session",
    "blocks",
)
COUNTS = ("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_NAMES = ("date", "week", "month", "sessionId", "modelName", "id")


RECORDED = DATA / "ccusage"
RECORDED_SAMPLES = ("interactive_branching", "much_older_client", "print_errors", "subagent_edges")


def questions(sessions):
    """Every report in every zone, and these sessions one by one."""
    by_zone = [f"{report} -z {zone}" for report in REPORTS for zone in ZONES]
    return [*by_zone, *(f"session -i {one}" for one in sessions)]


def recorded(name):
    """Each question, and what ccusage 20.0.24 answered on a rewritten sample of the client's."""
    return dict(map(json.loads, (RECORDED / f"{name}.jsonl").read_bytes().splitlines()))


def ours(world, sample, question):
    """`question` has ccusage's words."""
    words = [*question.split(), "--json", "--offline", "--format", "ccusage"]
    return json.loads(world.run(*words, CLAUDE_CONFIG_DIR=str(sample)).stdout)


def differences(theirs, mine, path=""):
    """A line for each key that is missing, or whose value or order is not the same."""
    if isinstance(theirs, dict) and isinstance(mine, dict):
        if list(theirs) != list(mine):
            return [f"{path}: keys {list(theirs)}, but ours are {list(mine)}"]
        return [one for k in theirs for one in differences(theirs[k], mine[k], f"{path}/{k}")]
    if isinstance(theirs, list) and isinstance(mine, list) and len(theirs) == len(mine):
        pairs = zip(theirs, mine, strict=True)
        return [one for a, b in pairs for one in differences(a, b, f"{path}/{_name(a)}")]
    if isinstance(theirs, float) and isinstance(mine, float):
        is_same = math.isclose(theirs, mine, rel_tol=1e-12)
    else:
        is_same = theirs == mine
    return [] if is_same else [f"{path}: {theirs}, but ours is {mine}"]


def _name(item):
    return next((item[key] for key in _NAMES if key in item), "") if isinstance(item, dict) else ""


def comparable(report):
    """Without the two differences that no change to the logs can take out."""
    if isinstance(report, list):
        return list(map(comparable, report))
    if not isinstance(report, dict):
        return report
    found = {key: comparable(value) for key, value in report.items()}
    if report.keys() & {"date", "week", "month"}:
        found["modelsUsed"].sort()
    if "timestamp" in report:
        found.pop("costUSD", None)
    return found


def rewrite(sample, target):
    """One file for each session, and in it one line for each response, oldest first."""
    copies = defaultdict(list)
    for path in sorted((sample / "projects").rglob("*.jsonl*")):
        folder = path.relative_to(sample / "projects").parts[0]
        records = [json.loads(line) for line in path.read_bytes().splitlines()]
        began = next((one["timestamp"] for one in records if one.get("timestamp")), "")
        for line in _responses(records):
            copies[line["message"]["id"]].append((line, folder, began))
    files = defaultdict(list)
    for same in copies.values():
        time = min(line["timestamp"] for line, _, _ in same)
        fullest = max((line for line, _, _ in same), key=_size)
        # A copy in a fork belongs to the session that made the request.
        made, folder, _ = min(same, key=lambda one: (_is_copy(one[0]), one[2] > time, one[2]))
        session = made.get("requestSessionId") or made["sessionId"]
        files[folder, session].append(fullest | {"timestamp": time, "sessionId": session})
    for (folder, session), lines in files.items():
        (target / "projects" / folder).mkdir(parents=True, exist_ok=True)
        lines.sort(key=lambda line: line["timestamp"])
        (target / "projects" / folder / f"{session}.jsonl").write_bytes(encode(lines))
    return target


def _responses(records):
    """As ordinary replies: a file's own, those that a subagent relayed, and compaction calls."""
    sent = {}
    for record in records:
        call = record.get("attachment", {})
        sent = call.get("sent") or sent
        if record.get("type") == "progress" and isinstance(record["data"].get("message"), dict):
            record = record["data"]["message"] | {"sessionId": record["sessionId"]}
        elif came := call.get("came"):
            message = {"id": came["requestId"], "model": sent["model"], "usage": came["usage"]}
            record = record | {"type": "assistant", "message": message, "attachment": None}
        message = record["message"] if record.get("type") == "assistant" else {}
        if message.get("usage") and message["model"] != "<synthetic>":
            yield from _parts(record)


def _parts(record):
    """A compaction within a response is one more, and the total of cache writes beats its split."""
    message, usage = record["message"], record["message"]["usage"]
    if split := usage.get("cache_creation"):
        hour = split["ephemeral_1h_input_tokens"]
        split["ephemeral_5m_input_tokens"] = usage["cache_creation_input_tokens"] - hour
    yield record
    for part in usage.get("iterations") or ():
        if part["type"] == "compaction":
            yield record | {"message": message | {"id": f"{message['id']}c", "usage": part}}


def _size(line):
    return sum(line["message"]["usage"].get(kind) or 0 for kind in COUNTS)


def _is_copy(line):
    return "forkedFrom" in line
