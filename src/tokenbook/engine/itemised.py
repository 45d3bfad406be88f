"""Every response as one priced row, for other tools. docs/teams.md has the schema."""

from collections.abc import Iterator
from typing import NamedTuple

from tokenbook.engine.book import Book
from tokenbook.engine.redaction.redactor import Redactor
from tokenbook.engine.threads import UNTYPED_SUBAGENT, named_threads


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


def items(book: Book, machine: str | None, redactor: Redactor | None) -> Iterator[Item]:
    view, pricer = book.view, book.pricer
    machines, threads = view.machines(machine), {t.id: t for t in named_threads(view)}

    def shown(field: str, text: str) -> str:
        return redactor.hide(text, field) if redactor else text

    for root, number, response in view.responses():
        thread, usage = threads[number], response.usage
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
        )
