"""The reply that the client writes in the model's place when a limit refuses a request."""

import re

from tokenbook.core.pace import HIT_LABELS
from tokenbook.model.bounds import Total
from tokenbook.model.records import LimitHit
from tokenbook.sources.claude.wire import Camel
from tokenbook.sources.decoding import decode_as

SYNTHETIC = "<synthetic>"  # the model of every such reply

_CLIENT_1 = re.compile(r"claude ai usage limit reached\|(\d{10})\b")
_WITHOUT_ERROR = re.compile(r"[\w -]{1,30} limit reached\b")  # before lines had an `error`
# The first that the text holds names the limit, where the line has no `quotaLimits`.
_WORDS = {
    "api error": "requests",
    "opus": "seven_day_opus",
    "sonnet": "seven_day_sonnet",
    "weekly": "seven_day",
    "session limit": "five_hour",
    "5-hour": "five_hour",
    "extra usage": "credits",
    "credits": "credits",
    "spend limit": "credits",
}


class _Quota(Camel):
    rate_limit_type: str = ""
    resets_at: Total | None = None


class _Block(Camel):
    text: str = ""


class _Message(Camel):
    content: str | tuple[_Block, ...] = ""


class _Reply(Camel):
    error: str = ""
    quota_limits: _Quota | None = None
    message: _Message | None = None


def limit_hit(record: bytes | memoryview, session: str, time: int) -> LimitHit | None:
    """None if the reply is about something else."""
    reply = decode_as(_Reply, record)
    content = reply.message.content if reply.message else ""
    text = (content if isinstance(content, str) else " ".join(one.text for one in content)).lower()
    if reply.error != "rate_limit" and not (_WITHOUT_ERROR.match(text) and "context" not in text):
        return None
    quota, old = reply.quota_limits or _Quota(), _CLIENT_1.match(text)
    limit = quota.rate_limit_type.replace("overage", "credits")
    if not limit or limit not in HIT_LABELS:
        limit = next((name for words, name in _WORDS.items() if words in text), "")
    return LimitHit(session, time, limit, int(old[1]) if old else quota.resets_at)
