"""What the check of the budgets remembers of each session, and the stops that happened."""

import os

import msgspec
from msgspec import Struct

from tokenbook.core import files
from tokenbook.statusline import hook_notes

HALTED, HELD, REFUSED = "halted", "held", "tools refused"


class Stop(Struct):
    time: int
    name: str  # of the budget, like the next two
    limit: float
    used: float
    action: str  # what became of the prompt: one of the three above
    session: str
    source: str
    prompt: str
    is_lifted: bool = False  # a later prompt was let through


class Memory(Struct, omit_defaults=True):
    """It holds no text: a held prompt and the scheduled ones are known by a salted checksum."""

    turn: str = ""  # the id that the agent gave its latest prompt, or a task's report
    turn_began: int = 0
    prompt: str = ""  # the typed prompt that this turn serves
    threads: dict[str, str] = {}  # subagent -> its prompt
    launches: dict[str, list[str]] = {}  # prompt -> the calls that started a subagent, or tried to
    halted: str = ""  # the prompt whose stop the person has not yet answered
    held: str = ""
    held_at: int = 0
    held_by: list[str] = []  # the budgets that the person was told of. Another one holds it anew
    allowed: dict[str, float] = {}  # a budget in one period -> where the person moved its stop
    is_scheduled: bool = False  # prompts may come from a timer, and look typed
    unsaid: list[str] = []  # warnings from subagents, whose hooks' messages nobody sees
    stops: list[Stop] = []


def read_memory(path: str) -> Memory:
    try:
        return msgspec.json.decode(files.read(path) or b"{}", type=Memory)
    except ValueError:
        return Memory()


def stops_since(home: str, time: int) -> list[Stop]:
    """Newest first."""
    folder = hook_notes.sessions_folder(home)
    names = os.listdir(folder) if os.path.isdir(folder) else ()
    every = (read_memory(os.path.join(folder, name)) for name in names if name.endswith(".json"))
    stops = [stop for memory in every for stop in memory.stops if stop.time >= time]
    return sorted(stops, key=lambda stop: -stop.time)
