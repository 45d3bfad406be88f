"""The tables of facts about sessions, each declared once.

A field of `Facts` is enough for a table to be stored, dumped, merged and forgotten. Its record
starts with `session`, and its SQL table has `root` and the record's fields as columns.
"""

from typing import Annotated, NamedTuple, get_args

from msgspec import Struct
from msgspec.structs import fields

from tokenbook.model import records


class Table(NamedTuple):
    """Of two rows with one key, that with the `least` or the `greatest` of some columns wins."""

    key: str = "session"  # the columns of its primary key, without `root`
    least: str = ""
    greatest: str = ""
    is_for_teams: bool = False  # any other table is left out of a team dump
    is_from_logs: bool = True  # and not from the status line or another side file
    is_view: bool = False  # SQL has it as a view, which cannot take an upsert


class Facts(Struct, kw_only=True):
    sessions: Annotated[list[records.Session], Table(least="started, cwd", is_for_teams=True)] = []
    titles: Annotated[list[records.Title], Table(greatest="rank, time, line, title")] = []
    agents: Annotated[
        list[records.Agent], Table("session, agent", greatest="agent_type", is_for_teams=True)
    ] = []
    compactions: Annotated[
        list[records.Compaction], Table("session, key", least="line", is_for_teams=True)
    ] = []
    omissions: Annotated[
        list[records.Omission], Table("session, key", greatest="after_response", is_for_teams=True)
    ] = []
    prefix_changes: Annotated[
        list[records.PrefixChange],
        Table("session, agent, time, kind, name", greatest="how", is_for_teams=True),
    ] = []
    counters: Annotated[
        list[records.Counter], Table("session, key", greatest="after_response", is_for_teams=True)
    ] = []
    tallies: Annotated[
        list[records.Tally], Table("session, agent", greatest="time", is_for_teams=True)
    ] = []
    edits: Annotated[
        list[records.Edit], Table("session, key", greatest="added, removed", is_for_teams=True)
    ] = []
    charges: Annotated[
        list[records.Charge],
        Table("session, request_id", least="time", is_for_teams=True, is_from_logs=False),
    ] = []
    forks: Annotated[
        list[records.Fork], Table(greatest="copied_until, parent", is_for_teams=True)
    ] = []
    copies: Annotated[
        list[records.Copy], Table(greatest="copied_until, key", is_for_teams=True)
    ] = []
    listings: Annotated[
        list[records.Listing],
        Table("session, agent, line", greatest="line", is_for_teams=True, is_view=True),
    ] = []
    uses: Annotated[
        list[records.Use],
        Table("session, skill, mcp_server, tool", greatest="session", is_for_teams=True),
    ] = []
    pull_requests: Annotated[
        list[records.PullRequest],
        Table("session, repository, number", least="time", is_for_teams=True),
    ] = []
    checkouts: Annotated[
        list[records.Checkout], Table("session, cwd", least="rank", is_for_teams=True)
    ] = []
    default_branches: Annotated[
        list[records.DefaultBranch],
        Table(
            "session, repository, branch", greatest="session", is_for_teams=True, is_from_logs=False
        ),
    ] = []
    worktrees: Annotated[
        list[records.Worktree], Table("session, cwd", least="project", is_for_teams=True)
    ] = []
    commits: Annotated[
        list[records.Commit], Table("session, time, sha", greatest="is_amend", is_for_teams=True)
    ] = []
    outcomes: Annotated[
        list[records.CommitOutcome],
        Table("session, time, sha", greatest="checked", is_for_teams=True, is_from_logs=False),
    ] = []
    tags: Annotated[
        list[records.Tag],
        Table(
            "session, time, sets, agent, since",
            greatest="is_undone",
            is_for_teams=True,
            is_from_logs=False,
        ),
    ] = []
    samples: Annotated[
        list[records.Sample], Table("session, time, nth", greatest="context", is_from_logs=False)
    ] = []
    readings: Annotated[
        list[records.Reading],
        Table("session, time", greatest="time", is_from_logs=False, is_view=True),
    ] = []
    limit_uses: Annotated[
        list[records.LimitUse], Table("session, time, minutes", greatest="percent")
    ] = []
    limit_hits: Annotated[list[records.LimitHit], Table("session, time", greatest="time")] = []
    mode_changes: Annotated[
        list[records.ModeChange],
        Table("session, time, origin, nth", greatest="time", is_from_logs=False),
    ] = []
    past_reports: Annotated[
        list[records.PastReport], Table("session, time", greatest="time", is_from_logs=False)
    ] = []


class Findings(Facts, array_like=True):
    """Everything in one stretch of a file."""

    responses: list[records.ResponseGroup] = []
    old_keys: list[records.OldKey] = []
    is_edited_in_place: bool = False  # a `request_id` names a row, whose key may have changed


_DECLARED = {field.name: get_args(field.type) for field in fields(Facts)}
TABLES: dict[str, Table] = {name: table for name, (_, table) in _DECLARED.items()}
FACTS: dict[str, type[records.Record]] = {
    name: get_args(rows)[0] for name, (rows, _) in _DECLARED.items()
}
# What happened at one time, as against what describes a whole session.
DATED = [name for name in FACTS if "time" in FACTS[name].__struct_fields__ and name != "titles"]
