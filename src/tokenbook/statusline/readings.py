"""What only the status line's input knows, left in a spool for sync to take into the ledger."""

import os

from tokenbook.core import files, quickjson
from tokenbook.core.pace import LIMIT_SECONDS
from tokenbook.core.text import encodable
from tokenbook.statusline.payload import Payload, is_session_id

_SPOOL, _TAKEN, _SEEN, _LOCK = "readings.jsonl", "taken-", "seen", "readings.lock"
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
        "cache_expires_at": payload.time("prompt_cache", "expires_at"),
        "cache_tokens": payload.count("prompt_cache", "recache_tokens_if_cold"),
    }
    for limit in LIMIT_SECONDS:
        reading[f"{limit}_percent"] = payload.number("rate_limits", limit, "used_percentage")
        reading[f"{limit}_resets_at"] = payload.time("rate_limits", limit, "resets_at")
    content, seen = quickjson.dumps(reading).encode(), os.path.join(live, _SEEN, payload.session)
    if files.read(seen) == content:
        return False

    # These two always move, so they do not make a reading new.
    reading["time"] = int(now * 1000)
    reading["duration_ms"] = payload.count("cost", "total_duration_ms")
    with files.Lock(os.path.join(live, _LOCK), _LOCK_WAIT), files.Uninterrupted():
        _write(os.path.join(live, _SPOOL), quickjson.dumps(reading).encode() + b"\n", 0)
        _write(seen, content, os.O_TRUNC)
    return True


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


def forget(live: str, session: str) -> None:
    if is_session_id(session):
        files.remove(os.path.join(live, _SEEN, session))
