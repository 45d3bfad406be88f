"""What fills the context, and what carrying it cost.

Each request's growth is recorded. It is given to what came between the two requests, and each
such item is then charged for every later request that holds it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec import Raw, Struct, msgpack
from msgspec.structs import replace

from tokenbook.analysis.conversation.lineage import (
    inherited_count,
    inputs_of,
    is_pruned,
    start_up_tokens,
)
from tokenbook.analysis.conversation.steps import SessionLog, Step
from tokenbook.analysis.conversation.stored import by_session
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures, average
from tokenbook.engine.book.pricer import prompt_tokens
from tokenbook.engine.totals.pieces import missing_work
from tokenbook.model.records import MCP_TOOL, READING_TOOLS, server_of

START_UP, SUMMARY, REPLY, UNEXPLAINED = "start_up", "summary", "reply", "unexplained"
TOOL_RESULT, INHERITED = "tool_result", "inherited"

IMAGE_BYTES = 6000  # as text of about as many tokens as a typical image has
_BYTES_A_TOKEN = 4
_FRAMING = 200  # tokens that may wrap a prompt or a result

Origin = tuple[str, str, str]  # kind, tool, path
Addition = tuple[Origin, int, bool]  # with its tokens, and whether they are an estimate


class Item(Struct, array_like=True, gc=False):
    kind: str = ""
    name: str = ""  # of the tool, server or file
    count: int = 0
    tokens: int = 0
    carried_tokens: int = 0  # tokens times the later requests that read them again
    cost_usd: float = 0  # of sending and carrying it, over the priced requests
    is_estimate: bool = False  # some growth had to be split by size
    repeats: int = 0  # reads of a file that was already in the context
    repeated_tokens: int = 0

    @property
    def all_tokens(self) -> int:
        return self.tokens + self.carried_tokens

    def add(self, other: "Item") -> None:
        self.count += other.count
        self.tokens += other.tokens
        self.carried_tokens += other.carried_tokens
        self.cost_usd += other.cost_usd
        self.is_estimate |= other.is_estimate
        self.repeats += other.repeats
        self.repeated_tokens += other.repeated_tokens


_decode_items = msgpack.Decoder(list[Item]).decode


class ContextItems(Struct, frozen=True):
    """The most expensive come first. `items` and `unexplained` add up to `recorded_tokens`."""

    items: list[Item]
    mcp_servers: list[Item]
    files: list[Item]
    unexplained: Item
    recorded_tokens: int
    requests: int
    unpriced_requests: int
    unseen_starts: int = 0  # conversations whose start-up load is not known
    average_start_up: float | None = None  # of the other conversations
    unseen: Measures = Measures()  # requests that the logs lack

    @property
    def is_lower_bound(self) -> bool:
        """Whether the costs leave something out."""
        return bool(self.unpriced_requests) or self.unseen.is_lower_bound

    def cost_of(self, item: Item) -> float | None:
        """Unknown if no request has a price."""
        return round(item.cost_usd, 9) if self.unpriced_requests < self.requests else None

    @property
    def cost_usd(self) -> float | None:
        whole = sum(item.cost_usd for item in (*self.items, self.unexplained))
        return whole if self.unpriced_requests < self.requests else None

    @property
    def repeated_reads(self) -> list[Item]:
        files = (one for one in self.files if one.repeats)
        return sorted(files, key=lambda one: -one.repeated_tokens)


class _OfSession(Struct, array_like=True):
    tools: list[Item]  # by kind and tool
    files: (
        Raw  # the same by kind and path. They are the most, so they are decoded only if asked for
    )
    counts: list[int]  # recorded tokens, requests, unpriced requests and unseen starts
    start_ups: list[int]


def _of_session(log: SessionLog) -> _OfSession:
    origins: dict[Origin, Item] = defaultdict(Item)
    recorded = requests = unpriced = unseen = 0
    start_ups = []
    for steps in log.conversations():
        own = steps[inherited_count(steps) :]
        last_inherited = steps[-len(own) - 1] if len(own) < len(steps) else None
        start_up = start_up_tokens(steps)
        _Walk(origins, start_up).through(own, last_inherited)
        if any(step.is_selected for step in own):
            unseen += start_up is None
            start_ups += [] if start_up is None else [start_up]
        for step in own:
            if step.is_selected:
                recorded += prompt_tokens(step.request)
                requests += 1
                unpriced += step.price is None
    tools = _joined(replace(item, kind=k, name=tool) for (k, tool, _), item in origins.items())
    files = [replace(item, kind=k, name=path) for (k, _, path), item in origins.items() if path]
    counts = [recorded, requests, unpriced, unseen]
    return _OfSession(tools, Raw(msgpack.encode(files)), counts, start_ups)


def context_items(book: Book, with_files: bool = True) -> ContextItems:
    whole, files = book.once_for_query(ContextItems, lambda: _added_up(book))
    if not with_files:
        return whole
    return replace(whole, files=_ranked(chain.from_iterable(map(_decode_items, files))))


def _added_up(book: Book) -> tuple[ContextItems, list[Raw]]:
    found = [one for _, one in by_session(book, "context", None, _of_session, _OfSession)]
    tools = _joined(chain.from_iterable(one.tools for one in found))
    known = [one for one in tools if one.kind != UNEXPLAINED]
    recorded, requests, unpriced, unseen = (sum(one.counts[n] for one in found) for n in range(4))
    start_ups = [tokens for one in found for tokens in one.start_ups]
    whole = ContextItems(
        _ranked(replace(one, name=one.name if one.kind == TOOL_RESULT else "") for one in known),
        _ranked(
            replace(one, name=server_of(one.name)) for one in known if one.name.startswith(MCP_TOOL)
        ),
        [],
        next((replace(one, kind="") for one in tools if one.kind == UNEXPLAINED), Item()),
        recorded,
        requests,
        unpriced,
        unseen,
        average(sum(start_ups), len(start_ups)),
        missing_work(book).of_conversations(),
    )
    return whole, [one.files for one in found]


def _joined(items: Iterable[Item]) -> list[Item]:
    """One for each kind and name. The first of each is added to, so they must be ours to change."""
    found: dict[tuple[str, str], Item] = {}
    for item in items:
        if (first := found.setdefault((item.kind, item.name), item)) is not item:
            first.add(item)
    return list(found.values())


def _ranked(items: Iterable[Item]) -> list[Item]:
    held = (one for one in _joined(items) if one.all_tokens)
    return sorted(held, key=lambda one: (-one.cost_usd, -one.carried_tokens, one.name))


class _Held(Struct, gc=False):
    """Tokens in the context, with the walk's running sums from when they entered."""

    item: Item
    tokens: int
    requests: int
    rate: float
    is_result: bool
    reasoning: int = 0  # of its tokens, if it is a reply


class _Walk:
    """One conversation. Running sums make charging an item one subtraction, when it leaves."""

    def __init__(self, origins: dict[Origin, Item], start_up: int | None) -> None:
        self._origins, self._start_up = origins, start_up
        self._held: list[_Held] = []
        self._reasoning: list[_Held] = []  # the replies among them that have any
        self._size = 0
        self._requests = 0
        self._rate = 0.0  # what one token would have cost to carry through every request so far
        self._files_read: set[str] = set()

    def through(self, steps: list[Step], last_inherited: Step | None) -> None:
        previous = None
        for step in steps:
            context = step.request.context
            parts: Iterable[Addition] = ()
            reasoning = 0
            if step.follows_compaction and (previous or last_inherited):
                self._drop(self._size)
                self._files_read.clear()
                parts = self._afresh(context, SUMMARY)
            elif previous is None:
                parts = self._opening(step, last_inherited)
            else:
                reasoning = previous.request.thinking
                if self._has_lost_reasoning(previous, step):
                    self._drop_reasoning()
                    reply = replace(previous.request, output=previous.request.output - reasoning)
                    previous, reasoning = replace(previous, request=reply), 0
                if is_pruned(step):
                    new = sum(one.size for one in inputs_of(step)) // _BYTES_A_TOKEN
                    self._drop_oldest_results(self._size + previous.request.output + new - context)
                if context < self._size:
                    self._drop(self._size - context)  # a rewind, or text that the client cleared
                else:
                    parts = shares_of_growth(context - self._size, previous, step)
            self._send(step, parts, reasoning)
            previous = step
        self._drop(self._size)

    def _has_lost_reasoning(self, previous: Step, step: Step) -> bool:
        """Some agents stop sending the model's reasoning when the user's next prompt comes."""
        if (
            not (self._reasoning or previous.request.thinking)
            or "prompt" not in step.request.inputs
        ):
            return False
        if not any(one.kind == "prompt" for one in inputs_of(step)):
            return False
        reasoning = previous.request.thinking + sum(one.reasoning for one in self._reasoning)
        lacking = self._size + previous.request.output - step.request.context
        return 2 * lacking > reasoning

    def _drop_reasoning(self) -> None:
        for held in self._reasoning:
            self._leave(held, held.reasoning)
        self._reasoning.clear()

    def _drop_oldest_results(self, tokens: int) -> None:
        for held in self._held:
            if held.is_result and (leaving := min(tokens, held.tokens)) > 0:
                self._leave(held, leaving)
                tokens -= leaving

    def _opening(self, step: Step, last_inherited: Step | None) -> list[Addition]:
        context = step.request.context
        if last_inherited is None:
            return [((INHERITED if self._start_up is None else START_UP, "", ""), context, False)]
        held = min(context, last_inherited.request.context)
        return [
            *self._afresh(held, INHERITED),
            *shares_of_growth(context - held, last_inherited, step),
        ]

    def _afresh(self, tokens: int, kind: str) -> list[Addition]:
        """The start-up load is taken to be as large as it first was, and the rest is of `kind`."""
        if self._start_up is None:
            return [((kind, "", ""), tokens, True)]
        fixed = min(self._start_up, tokens)
        return [((START_UP, "", ""), fixed, True), ((kind, "", ""), tokens - fixed, True)]

    def _send(self, step: Step, parts: Iterable[Addition], reasoning: int) -> None:
        is_selected = step.is_selected
        new_rate = self._charge(step) if is_selected else 0
        origins, held, requests, rate = self._origins, self._held, self._requests, self._rate
        for origin, tokens, is_estimate in parts:
            is_nameless = step.is_other_work and origin[0] != START_UP
            item, is_repeat = origins[(INHERITED, "", "") if is_nameless else origin], False
            held.append(_Held(item, tokens, requests, rate, origin[0] == TOOL_RESULT))
            if reasoning and origin[0] == REPLY:
                held[-1].reasoning = min(reasoning, tokens)
                self._reasoning.append(held[-1])
            if origin[1] in READING_TOOLS and origin[2]:
                is_repeat = origin[2] in self._files_read
                self._files_read.add(origin[2])
            if is_selected:
                item.count += 1
                item.tokens += tokens
                item.cost_usd += tokens * new_rate
                item.is_estimate |= is_estimate
                if is_repeat:
                    item.repeats += 1
                    item.repeated_tokens += tokens
        self._size = step.request.context

    def _charge(self, step: Step) -> float:
        """Charge what is held for this request. Returns the rate of a token that is new in it."""
        request, price = step.request, step.price
        paid, new = request.input + request.cache_write, request.context - self._size
        prompt = paid + request.cache_read
        self._requests += 1
        paid_cost = (
            request.input * price.input + request.cache_write * step.write_rate if price else 0
        )
        read_rate = price.read if price else 0
        cost = paid_cost + request.cache_read * read_rate
        if beyond := prompt - request.context:  # the earlier iterations of a server tool
            item = self._origins[UNEXPLAINED, "", ""]
            item.tokens += beyond
            item.cost_usd += cost * beyond / prompt if prompt else 0
            if prompt:
                self._rate += cost / prompt
            return cost / prompt if prompt else 0
        # The newest tokens are those that the cache did not have.
        new_cost = paid_cost * new / paid if new < paid else paid_cost + (new - paid) * read_rate
        if self._size:
            self._rate += (cost - new_cost) / self._size
        return new_cost / new if new else 0

    def _drop(self, tokens: int) -> None:
        """The newest tokens leave the context."""
        while tokens:
            held = self._held[-1]
            leaving = min(tokens, held.tokens)
            self._leave(held, leaving)
            tokens -= leaving
            if not held.tokens:
                self._held.pop()

    def _leave(self, held: _Held, tokens: int) -> None:
        held.item.carried_tokens += tokens * (self._requests - held.requests)
        held.item.cost_usd += tokens * (self._rate - held.rate)
        held.tokens -= tokens
        held.reasoning = max(held.reasoning - tokens, 0)
        self._size -= tokens


def shares_of_growth(growth: int, previous: Step, step: Step) -> Iterator[Addition]:
    """The previous reply takes its recorded output, and what came after it shares the rest."""
    if reply := min(previous.request.output, growth):
        yield (REPLY, "", ""), reply, False
    rest = growth - reply
    inputs = inputs_of(step)
    if not inputs:
        if rest:
            yield (UNEXPLAINED, "", ""), rest, False
        return
    if len(inputs) == 1:  # as most are, and it then takes all of the rest
        [one] = inputs
        # More tokens than bytes means that the client added text that it did not write down.
        most = (one.size + one.images * IMAGE_BYTES or 1) + _FRAMING
        yield (one.kind, one.name, one.path), rest, not previous.request.finished or rest > most
        return
    weights = [one.size + one.images * IMAGE_BYTES or 1 for one in inputs]
    remaining = sum(weights)
    for one, weight in zip(inputs, weights, strict=True):
        tokens = rest * weight // remaining
        rest, remaining = rest - tokens, remaining - weight
        yield (one.kind, one.name, one.path), tokens, True
