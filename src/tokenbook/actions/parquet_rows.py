"""Every response as one priced row, for other tools. docs/parquet.md has the schema."""

import hashlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.threads import UNTYPED_SUBAGENT
from tokenbook.engine.keys.registry import KEYS
from tokenbook.engine.redaction.redactor import Redactor
from tokenbook.model.bounds import NANO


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


class _Stored(NamedTuple):
    """A response as grouping keys read it."""

    time: int | None
    root: int
    tariff: int
    thread: int
    labels: int
    prompt_id: str


def items(
    book: Book, machine: str | None, redactor: Redactor | None, ledger_id: str = ""
) -> Iterator[Item]:
    view, pricer = book.view, book.pricer
    machines, threads = view.machines(machine), {t.id: t for t in book.threads.of_sessions()}
    tariff_ids = {tariff: number for number, tariff in view.tariffs().items()}
    label_ids = {labels: number for number, labels in view.labels().items()}
    origins = {root: _origin(ledger_id, root) for root in view.roots}

    def shown(field: str, text: str) -> str:
        return redactor.hide(text, field) if redactor else text

    def column(name: str) -> Callable[[_Stored], str | None]:
        read, field = KEYS[name].reader(book), KEYS[name].hidden_as or name
        return lambda row: shown(field, read(row) or "") or None

    provider, person, group, repo, pr = map(column, ("provider", "person", "group", "repo", "pr"))
    for root, number, response in view.responses():
        thread, usage = threads[number], response.usage
        tariff, labels = response.setting.tariff, response.setting.labels
        is_typed = thread.role == UNTYPED_SUBAGENT != thread.agent
        row = _Stored(
            usage.time, root, tariff_ids[tariff], number, label_ids[labels], usage.prompt_id
        )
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
        )


def _origin(ledger_id: str, root: int) -> str:
    """Stands for one directory in one ledger, through any change of names. It reveals neither."""
    return hashlib.sha256(f"{ledger_id}/{root}".encode()).hexdigest()[:16]
