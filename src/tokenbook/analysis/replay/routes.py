"""Which model, prices and cache lifetime a response has under some changes."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.analysis.conversation.steps import Step
from tokenbook.analysis.replay.bills import Meter, Meters
from tokenbook.analysis.replay.changes import ANY_MODEL, LIFETIME_SECONDS, Changes, ModelChange
from tokenbook.core.errors import BadInput
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import DAY_MS
from tokenbook.engine.keys.registry import Keyed
from tokenbook.engine.totals.filters import looked_up, selects
from tokenbook.model.records import MAIN_THREAD, Tariff
from tokenbook.pricing.makers import CacheRule, catalogue
from tokenbook.pricing.model_ids import base_name

NO_LIMIT = 2**62
FAST = "fast"
COSTLY_SPEEDS = (FAST, "priority", "ultrafast")  # the last two are service tiers
Lifetimes = tuple[int, int] | None  # in milliseconds, by whether it was written for an hour


class Route(Struct, frozen=True, gc=False):
    model: str  # without its date or wrapping, since this names its cache
    is_fast: bool
    is_moved: bool
    is_slowed: bool
    base: Meter | None
    long: Meter | None
    threshold: int  # the prompt size above which `long` applies
    window: int
    least_prefix: int
    lifetimes: Lifetimes
    writes_for_hour: bool | None  # None is as recorded
    lacks_lifetime: bool  # one was asked for, and the model does not offer it
    writes_input: bool  # it must write what the recorded model cached without being asked


def lifetimes_of(rule: CacheRule | None) -> Lifetimes:
    seconds = rule.lifetimes if rule else ()
    return (seconds[0] * 1000, seconds[-1] * 1000) if seconds else None


class Router:
    def __init__(self, book: Book, changes: Changes, meters: Meters) -> None:
        self._book, self._changes, self._meters = book, changes, meters
        self._tests = [_test(book, one) for one in changes.models]
        self._fitting: dict[str, list[int]] = {}
        self._routes: dict[tuple[Tariff, int, str, bool], Route] = {}
        self.is_choosy = any(self._tests)

    def route(self, step: Step, served: Step | None = None) -> Route:
        """A call for the conversation of `served`, on the same model, moves with that."""
        is_main = step.thread.agent_id == MAIN_THREAD
        target = self.target(step) if self._tests else ""
        if served and served.tariff.model == step.tariff.model:
            target = target or self.target(served)
        key = (step.tariff, (step.request.time or 0) // DAY_MS, target, is_main)
        if (route := self._routes.get(key)) is None:
            route = self._routes[key] = self._route(step, target, is_main)
        return route

    def target(self, step: Step) -> str:
        """The model that it moves to, or "" if it stays."""
        for number in self.fitting(step.tariff.model):
            if (test := self._tests[number]) is None or test(step.request):
                return self._changes.models[number].target
        return ""

    def fitting(self, model: str) -> list[int]:
        """The places, in `Changes.models`, of those that are from this model."""
        if (found := self._fitting.get(model)) is None:
            names = (ANY_MODEL, base_name(model), self._book.prices.family(model))
            sources = (base_name(one.source) for one in self._changes.models)
            found = self._fitting[model] = [n for n, one in enumerate(sources) if one in names]
        return found

    def _route(self, step: Step, target: str, is_main: bool) -> Route:
        prices, pricer, was = self._book.prices, self._book.pricer, step.tariff
        is_moved = bool(target) and base_name(target) != base_name(was.model)
        tariff = replace(was, model=target) if is_moved else was
        if is_moved and prices.maker(target) != prices.maker(was.model):
            tariff = Tariff(target, "", "")  # speeds and regions are each maker's own
        if is_slowed := self._changes.no_fast and was.speed in COSTLY_SPEEDS:
            tariff = replace(tariff, speed="")
        tiers = pricer.tiers(tariff, step.request.time)
        if is_moved and tiers.base is None:  # it was not on sale on that day
            tiers = pricer.tiers(tariff, None)
        listed = prices.price(target, tiers.base.day) if is_moved and tiers.base else None
        rule, old_rule = prices.cache_rule(tariff.model), prices.cache_rule(was.model)
        lifetimes, asked = lifetimes_of(rule), self._changes.lifetime_of(is_main)
        seconds = LIFETIME_SECONDS[asked] if asked else 0
        can_choose = bool(rule and rule.can_choose_lifetime and seconds in rule.lifetimes)
        for_hour = asked == "1h" if can_choose else None
        if for_hour is None and is_moved and lifetimes != lifetimes_of(old_rule):
            for_hour = False
        charges = [bool(one and one.charges_writes) for one in (old_rule, rule)]
        return Route(
            model=base_name(tariff.model),
            is_fast=tariff.speed == FAST,
            is_moved=is_moved,
            is_slowed=is_slowed,
            base=self._meters[tiers.base] if tiers.base else None,
            long=self._meters[tiers.long] if tiers.long else None,
            threshold=tiers.threshold or NO_LIMIT,
            window=(listed and (listed.extended_window or listed.window)) or NO_LIMIT,
            least_prefix=(rule and rule.least_prefix) or 0,
            lifetimes=lifetimes,
            writes_for_hour=for_hour,
            lacks_lifetime=bool(asked) and not can_choose,
            writes_input=charges == [False, True],
        )


def check_models(book: Book, changes: Changes) -> None:
    """Refuse, by name, a model that has no price."""
    families = {family for maker in catalogue().makers for family in maker.families}
    for change in changes.models:
        source, target = change.source, change.target
        if target.lower() in families:
            raise BadInput(
                f"{target!r} is a family of models. Give one model: `tokenbook prices` lists them.",
                "--model",
            )
        if book.pricer.tiers(Tariff(target, "", ""), None).base is None:
            raise _unpriced(target)
        if source.lower() not in (ANY_MODEL, *families):
            days = (book.moment(book.now).date(), *book.prices.changes([source]))
            if not any(book.prices.price(source, one) for one in (*days, days[0].min)):
                raise _unpriced(source)


def _unpriced(model: str) -> BadInput:
    return BadInput(
        f"{model!r} is not a model with a known price. `tokenbook prices` lists them.", "--model"
    )


def _test(book: Book, change: ModelChange) -> Callable[[Keyed], bool] | None:
    if not change.where:
        return None
    chosen = replace(book, query=replace(book.query, span=None, where=change.where))
    try:
        return selects(looked_up(chosen))
    except BadInput as error:
        raise BadInput(str(error), "--model-for") from error
