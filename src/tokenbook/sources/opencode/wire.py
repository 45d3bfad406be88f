"""The parts of OpenCode's sessions, messages and parts that are read. Kilo writes the same."""

from typing import Any

from msgspec import Raw, field

from tokenbook.model.bounds import Count, Total
from tokenbook.model.records import COMPACTION
from tokenbook.sources.decoding import Wire


class Times(Wire):
    created: float | None = None
    completed: float | None = None
    updated: float | None = None
    compacted: float | None = None  # when a tool's result was pruned, and so no longer sent


class _Cache(Wire):
    read: Count
    write: Count


class Counts(Wire):
    """What they include depends on the version: see `counts.py`."""

    input: Count
    output: Count
    cache: _Cache
    reasoning: Count = 0
    total: Total | None = None

    def __bool__(self) -> bool:
        """A request that has not ended, or has failed, has only zeros."""
        return bool(self.prompt or self.output or self.reasoning)

    @property
    def prompt(self) -> int:
        return self.input + self.cache.read + self.cache.write


class Model(Wire):
    id: str | None = None
    model_id: str | None = field(default=None, name="modelID")
    provider: str | None = field(default=None, name="providerID")
    variant: str | None = None


class _Diff(Wire):
    additions: Count = 0
    deletions: Count = 0


class _Outcome(Wire):
    filediff: _Diff | None = None
    files: list[_Diff] | None = None
    exit: Any = None  # a shell command's code
    session: str | None = field(default=None, name="sessionId")  # of the subagent that it ran
    exists: bool | None = None  # whether a file that was written was there before


class _Arguments(Wire, rename="camel"):
    file_path: str | None = None
    path: str | None = None
    command: Any = None
    workdir: Any = None
    content: Raw = field(default_factory=Raw)


class _Block(Wire):
    text: Raw = field(default_factory=Raw)
    mime: str | None = None


class _Call(Wire):
    status: str | None = None
    input: _Arguments | str = field(default_factory=_Arguments)  # text while it streams
    output: Raw = field(default_factory=Raw)
    error: Raw = field(default_factory=Raw)
    content: list[_Block] | None = None  # the output, since 2.0
    attachments: list[_Block] | None = None
    metadata: _Outcome = field(default_factory=_Outcome)
    time: Times | None = None


class MessagePart(Wire):
    type: str | None = None
    text: Raw = field(default_factory=Raw)
    mime: str | None = None
    synthetic: bool | None = None  # OpenCode added it, such as the contents of a named file
    ignored: bool | None = None  # it is shown, and not sent
    auto: bool | None = None  # of a compaction
    tool: str | None = None
    name: str | None = None  # of the tool, since 2.0
    state: _Call | None = None
    # A `step-finish` part's.
    tokens: Counts | None = None
    cost: float | None = None
    model: Model = field(default_factory=Model)  # Kilo's: the one that a router chose


class _Path(Wire):
    cwd: str | None = None


class Message(Wire):
    id: str | None = None
    role: str | None = None
    session: str | None = field(default=None, name="sessionID")
    prompt: str | None = field(default=None, name="parentID")
    time: Times = field(default_factory=Times)
    tokens: Counts | None = None  # of its last step
    cost: float | None = None  # of all its steps
    model_id: str | None = field(default=None, name="modelID")
    provider: str | None = field(default=None, name="providerID")
    variant: str | None = None
    agent: str | None = None
    mode: str | None = None  # the older name of `agent`
    summary: bool | Wire | str | None = None  # true in a compaction
    path: _Path = field(default_factory=_Path)
    error: Wire | None = None
    # Since 2.0, which keeps parts inside their message.
    model: Model = field(default_factory=Model)
    content: list[MessagePart] | None = None
    text: Raw = field(default_factory=Raw)
    reason: str | None = None  # of a compaction

    @property
    def is_answer(self) -> bool:
        return self.role in ("assistant", COMPACTION)

    @property
    def is_unfinished(self) -> bool:
        return self.is_answer and not self.time.completed

    @property
    def is_compaction(self) -> bool:
        return self.summary is True or COMPACTION in (self.role, self.agent or self.mode)

    @property
    def model_name(self) -> str | None:
        return self.model_id or self.model.id

    @property
    def provider_name(self) -> str:
        return self.provider or self.model.provider or ""


class Session(Wire):
    parent: str | None = field(default=None, name="parentID")
    directory: str | None = None
    title: str | None = None
    version: str | None = None  # that began it
    time: Times = field(default_factory=Times)


def holds_usage(path: str, _record: dict[str, Any]) -> bool:
    return path.startswith((".tokens", ".role"))
