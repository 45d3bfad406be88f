"""What only the status line's input knows, left in a spool for sync to take into the ledger."""

import os

from tokenbook.core import files, quickjson
from tokenbook.core.pace import LIMIT_SECONDS, SAME_RESET_SECONDS
from tokenbook.core.text import encodable
from tokenbook.statusline.payload import Payload, is_foreign_model, is_session_id

_SPOOL, _TAKEN, _SEEN, _LOCK = "readings.jsonl", "taken-", "seen", "readings.lock"
_GUESSED = "guessed,"  # before a session's id, which never has a comma
_MAX_SPOOL_BYTES = 64 * 2**20  # weeks of use, should sync never manage to run
_LOCK_WAIT = 3.0
_SEEN_SECONDS = 7 * 86_400


def record(live: str, payload: Payload, now: float) -> bool:
    """Add a reading, unless it repeats the session's last. Returns whether it was new."""
    warm = payload.get("prompt_cache", "warm")
    reading = {
        "session": payload.session,
        "model": encodable(payload.model),
        "cwd": encodable(payload.project),
        "window": payload.window,
        "compacts_at": payload.compacts_at,
        "context": payload.used,
        "output": payload.count("context_window", "current_usage", "output_tokens"),
        "cost_usd": payload.cost,
        "api_ms": payload.count("cost", "total_api_duration_ms"),
        "lines_added": payload.count("cost", "total_lines_added"),
        "lines_removed": payload.count("cost", "total_lines_removed"),
        "cache_warm": warm if isinstance(warm, bool) else None,
        "cache_ttl": encodable(payload.text("prompt_cache", "ttl")),
        "cache_expires_at": payload.cache_expiry(now),
        "cache_tokens": payload.cache_tokens(),
        **_repository(payload),
    }
    seen = os.path.join(live, _SEEN, payload.session)
    last, news = files.read(seen), {}
    for limit in LIMIT_SECONDS:
        percentage, resets = payload.limit(limit, now)
        if percentage is not None and resets:
            known_resets, known = _known_limit(live, limit)
            if _is_behind(percentage, resets, known_resets, known) and not _replied(payload, last):
                percentage = None
            elif resets >= known_resets - SAME_RESET_SECONDS:
                news[limit] = f"{resets} {percentage}\n".encode()
        reading[f"{limit}_percent"], reading[f"{limit}_resets_at"] = percentage, resets
    content = quickjson.dumps(reading).encode()
    if last == content:
        return False

    # These two always move, so they do not make a reading new.
    reading["time"] = int(now * 1000)
    reading["duration_ms"] = payload.count("cost", "total_duration_ms")
    with files.Lock(os.path.join(live, _LOCK), _LOCK_WAIT), files.Uninterrupted():
        _write(os.path.join(live, _SPOOL), quickjson.dumps(reading).encode() + b"\n", 0)
        _write(seen, content, os.O_TRUNC)
        for limit, text in news.items():
            _write(os.path.join(live, limit), text, os.O_TRUNC)
        if is_foreign_model(payload.model) and (payload.cost or 0) > (_was(last, "cost_usd") or 0):
            _write(os.path.join(live, _SEEN, _GUESSED + payload.session), b"\n", os.O_TRUNC)
    return True


def _repository(payload: Payload) -> dict[str, str | int]:
    """Names alone, since an address may hold a token."""
    if not (payload.get("workspace", "repo") or payload.get("pr")):
        return {}
    from tokenbook.core.remotes import pull_request_at, repo_name

    repo = repo_name("/".join(payload.text("workspace", "repo", one) for one in ("owner", "name")))
    found: dict[str, str | int] = {"directory": encodable(payload.directory), "repo": repo}
    number = payload.count("pr", "number", below=10**9)
    linked, number = pull_request_at(payload.text("pr", "url")) or (repo, number)
    if linked and number:
        from tokenbook.statusline.git import find_head

        _, branch = (payload.directory and find_head(payload.directory)) or ("", "")
        # No branch starts with a dot. That is what HEAD says when git keeps its refs in a table.
        found |= {"pr_repo": linked, "pr": number, "branch": "" if branch[:1] == "." else branch}
    return found


def is_cost_guessed(live: str, payload: Payload) -> bool:
    """The counter keeps a guess after the session changes to a model that Claude Code knows."""
    is_counter = bool(payload.cost) and payload.get("is_from_ledger") is not True
    return is_counter and (
        is_foreign_model(payload.model)
        or os.path.exists(os.path.join(live, _SEEN, _GUESSED + payload.session))
    )


def current_percentage(live: str, limit: str, percentage: float, resets: int) -> float:
    """A limit is the account's, and an idle session repeats what it was last told."""
    known_resets, known = _known_limit(live, limit)
    return known if _is_behind(percentage, resets, known_resets, known) else percentage


def latest_limit(live: str, limit: str) -> tuple[float, int, float]:
    """When any session was last told of a limit, when its window resets, and its percentage."""
    return files.modified(os.path.join(live, limit)) or 0, *_known_limit(live, limit)


def _known_limit(live: str, limit: str) -> tuple[int, float]:
    """When the newest window that any session was told of resets, and its percentage."""
    try:
        resets, percentage = (files.read(os.path.join(live, limit)) or b"").split()
        return int(resets), float(percentage)
    except ValueError:
        return 0, 0


def _is_behind(percentage: float, resets: int, known_resets: int, known: float) -> bool:
    return percentage < known and abs(resets - known_resets) <= SAME_RESET_SECONDS


def _replied(payload: Payload, last: bytes | None) -> bool:
    """A fall that comes with a reply is real, as after a change of plan."""
    before = _was(last, "api_ms")
    return before is not None and (payload.count("cost", "total_api_duration_ms") or 0) > before


def _was(last: bytes | None, key: str) -> float | None:
    try:
        return Payload(quickjson.loads(last or b"")).number(key)
    except ValueError:
        return None


def _write(path: str, data: bytes, flags: int) -> None:
    descriptor = files.open_private(path, os.O_WRONLY | flags)
    try:
        if (size := os.fstat(descriptor).st_size) < _MAX_SPOOL_BYTES:
            files.write_at(descriptor, size, data)
    finally:
        os.close(descriptor)


def take(live: str, now: float) -> list[str]:
    """Set the spool aside, where no writer will touch it, and prune what is stale.

    Returns every file set aside, by a sync that was killed too. Remove each once it is stored.
    """
    if not os.path.isdir(live):
        return []
    with files.Lock(os.path.join(live, _LOCK), _LOCK_WAIT):
        if os.path.exists(spool := os.path.join(live, _SPOOL)):
            files.move(spool, os.path.join(live, f"{_TAKEN}{now:.6f}-{os.getpid()}"))
            files.prune(os.path.join(live, _SEEN), now - _SEEN_SECONDS)
    return sorted(os.path.join(live, name) for name in os.listdir(live) if name.startswith(_TAKEN))


def forget_last(live: str, session: str) -> None:
    """Its last reading names a folder."""
    if is_session_id(session):
        files.remove(os.path.join(live, _SEEN, session))


def forget(live: str, session: str) -> None:
    from tokenbook.statusline import hook_notes, tally

    hook_notes.forget(live, session)
    forget_last(live, session)
    if is_session_id(session):
        files.remove(os.path.join(live, _SEEN, _GUESSED + session))
        tally.forget(live, session)
