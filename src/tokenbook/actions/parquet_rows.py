"""Every response as one priced row, for other tools. docs/formats.md has the schema."""

import hashlib
from collections import Counter
from collections.abc import Container, Iterator
from typing import NamedTuple

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.threads import UNTYPED_SUBAGENT
from tokenbook.engine.keys.key import Reader
from tokenbook.engine.keys.registry import KEYS
from tokenbook.engine.redaction.redactor import Redactor
from tokenbook.engine.totals.filters import keyed_responses
from tokenbook.model.bounds import NANO
from tokenbook.model.records import ResponseUsage
from tokenbook.model.shared_ids import HIDDEN, is_made_up


class Item(NamedTuple):
    """Users' queries name these fields: add to them, but rename and remove none."""

    response_id: str
    source: str
    machine: str
    time: int | None
    session: str
    project: str | None
    branch: str | None
    agent: str
    model: str | None
    speed: str | None
    geo: str | None
    skill: str | None
    plugin: str | None
    mcp: str | None
    client_version: str | None
    input_tokens: int
    output_tokens: int
    cache_write_tokens: int
    cache_read_tokens: int
    cache_write_1h_tokens: int
    web_searches: int
    finished: bool
    copy_rank: int
    cost_usd: float | None
    logged_cost_usd: float | None
    provider: str | None
    person: str | None
    group: str | None
    repo: str | None
    pr: str | None
    place_rank: int
    origin: str
    written_at: int
    alias: str | None


def items(
    book: Book, redactor: Redactor | None, ledger_id: str, keys: Container[str] | None = None
) -> Iterator[Item]:
    """Those of the responses with these keys, or of all."""
    view, pricer, alias = book.view, book.pricer, _Aliases()
    machines, threads = view.machines(), {t.id: t for t in book.threads.of_sessions()}
    origins = {root: _origin(ledger_id, root) for root in view.roots}

    def shown(field: str, text: str) -> str:
        return redactor.hide(text, field) if redactor else text

    def column(name: str) -> Reader:
        read, field = KEYS[name].reader(book), KEYS[name].hidden_as or name
        return lambda row: shown(field, read(row) or "") or None

    provider, person, group, repo, pr = map(column, ("provider", "person", "group", "repo", "pr"))
    for row, response in keyed_responses(book):
        root, thread, usage = row.root, threads[row.thread], response.usage
        if keys is not None and usage.key not in keys:
            continue
        tariff, labels = response.setting.tariff, response.setting.labels
        is_typed = thread.role == UNTYPED_SUBAGENT != thread.agent
        yield Item(
            shown("key", usage.key),
            view.roots[root].source,
            shown("machine", machines[root]),
            usage.time,
            shown("session", thread.session),
            shown("project", thread.project) or None,
            shown("branch", thread.branch) or None,
            shown("agent_type", thread.agent) if is_typed else thread.agent,
            shown("model", tariff.model) or None,
            shown("speed", tariff.speed) or None,
            shown("geo", tariff.geo) or None,
            shown("skill", labels.skill) or None,
            shown("plugin", labels.plugin) or None,
            shown("mcp_server", labels.mcp_server) or None,
            shown("client_version", labels.client_version) or None,
            usage.input,
            usage.output,
            usage.cache_write,
            usage.cache_read,
            usage.cache_write_1h,
            usage.web_searches,
            bool(usage.finished),
            response.setting.claim.rank,
            pricer.cost(usage, pricer.price(usage, tariff)),
            usage.logged_nanousd / NANO or None,
            provider(row),
            person(row),
            group(row),
            repo(row),
            pr(row),
            response.setting.place.rank,
            origins[root],
            book.now,
            alias(usage),
        )


class _Aliases:
    """A second id, for the copies of a response whose `response_id` differs.

    A telemetry event has the request's id in its place, and redaction hides an unusual one.
    """

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def __call__(self, usage: ResponseUsage) -> str | None:
        if HIDDEN not in usage.key and is_made_up(usage.key):
            # An advisor's call has the request id of the response that it is a part of.
            is_whole = "#" not in usage.key and is_made_up(usage.request_id)
            return (usage.request_id or None) if is_whole else None
        figures = f"{usage.time}/{usage.line}/{usage.input}/{usage.cache_write}/{usage.cache_read}"
        self._seen[figures] += 1
        return f"{figures}/{self._seen[figures]}"


def _origin(ledger_id: str, root: int) -> str:
    """Stands for one directory in one ledger, through any change of names. It reveals neither."""
    return hashlib.sha256(f"{ledger_id}/{root}".encode()).hexdigest()[:16]
