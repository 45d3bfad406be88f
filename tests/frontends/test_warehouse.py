"""A team's totals from `merge`, and from the shipped SQL on DuckDB and ClickHouse."""

import random
import re
import shutil
from collections import defaultdict
from datetime import date, timedelta
from typing import NamedTuple

import pyarrow.parquet
import pytest

from tests.support import agents, events
from tests.support.lines import line, prompt, reply
from tests.support.warehouse import clickhouse_steps, in_clickhouse, in_duckdb, shipped
from tests.support.world import CHECKOUT, COUNTS, DATA

MEASURES = (*COUNTS, "cost_usd", "unpriced_responses", "unfinished_responses")
KEYS = ("person", "repo", "week")
QUERIES = [shipped(f"by-{key}") for key in KEYS]
OVERALL = re.sub(r"    person,\n|GROUP BY.*", "", shipped("by-person"), flags=re.S)
REPOS = ("acme/shop", "acme/api", None)
BEFORE_ALL = "2026-05-01T00:00:00Z"
# A week and a month end between these two.
SUNDAY, MONDAY = "2026-05-31T23:59:59Z", "2026-06-01T00:00:01Z"
RELEASED = DATA / "ef47db8" / "usage.parquet"

on_both = pytest.mark.parametrize("engine", [in_duckdb, in_clickhouse])
# ClickHouse takes seconds to start, so the usual run has it only where it has the most to show.
slowly_on_both = pytest.mark.parametrize(
    "engine", [in_duckdb, pytest.param(in_clickhouse, marks=pytest.mark.long)]
)


class Developer:
    """A machine with a clone of each repo, and one session in each clone."""

    def __init__(self, world, number):
        self.name, self.world = f"dev-{number}", world.other(f"desk-{number}")
        self.world.write_config(f'[people]\n{self.name} = ["desk-{number}"]')

    def clone(self, repo):
        folder = self.world.home / (repo or "notes")
        if repo and not folder.exists():
            (folder / ".git").mkdir(parents=True)
            (folder / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
            remote = f'[remote "origin"]\nurl = git@github.com:{repo}.git\n'
            (folder / ".git" / "config").write_text(remote)
        return str(folder)

    def session(self, repo):
        return f"s{self.name[-1]}{REPOS.index(repo)}"

    def log(self, repo, name, at, session=None, **fields):
        here = {"session": session or self.session(repo), "cwd": self.clone(repo)}
        file = f"{here['session']}.jsonl"
        if not self.world.path(file).exists():
            self.world.write(prompt(at=BEFORE_ALL, **here), name=file)
        self.world.append(reply(name, at, **here, **fields), name=file)

    def parquet(self, *options, name="usage"):
        return self.world.dump(*options, name=f"{name}.parquet")


class Made(NamedTuple):
    """A response as it really was."""

    person: str
    repo: str | None
    at: str | None
    i: int = 0
    o: int = 0
    w: int = 0
    r: int = 0
    is_priced: bool = True
    is_finished: bool = True

    @property
    def week(self):
        day = self.at and date.fromisoformat(self.at[:10])
        return day and str(day - timedelta(day.weekday()))


def eight_people(world):
    """Each of seven has work that another holds a copy of. The eighth has only unpriced work."""
    team, made, chance = [Developer(world, n) for n in range(1, 9)], [], random.Random(1)
    for number in range(140):
        owner, repo, name = team[number % 7], chance.choice(REPOS), f"n{number}"
        other = chance.choice([one for one in team[:7] if one is not owner])
        at = f"2026-0{chance.choice('56')}-{chance.randint(2, 28):02}T{number % 24:02}:00:00Z"
        counts = {kind: chance.randint(1, 9000) for kind in "iowr"}
        fork = {"forkedFrom": {"sessionId": owner.session(repo), "messageUuid": f"u-{name}"}}
        owner.log(repo, name, at, **counts)
        credited = owner.name
        if number % 4 == 1:  # a fork in another repo, whose copy has no counts
            other.log(chance.choice(REPOS), name, at, **fork)
        elif number % 4 == 2:  # one session on two machines: the first by name has the credit
            other.log(repo, name, at, owner.session(repo), **counts)
            credited = min(owner.name, other.name)
        made.append(Made(credited, repo, at, **counts))

    shop, api, _ = REPOS
    team[1].log(shop, "border", MONDAY, i=900_000, o=1, stop=None)  # a proxy's estimate
    team[5].log(shop, "border", SUNDAY, i=10, o=20, stop=None)
    team[6].log(shop, "border", MONDAY, i=10, o=700)
    team[2].log(api, "open", MONDAY, o=5, stop=None)
    team[3].log(api, "open", MONDAY, o=50, stop=None)
    team[3].log(api, "own", MONDAY, o=7, model="mine")
    team[4].log(None, "undated", None, o=3)
    team[7].log(api, "local", SUNDAY, i=11, model="mine")
    made += [
        Made("dev-2", shop, SUNDAY, i=10, o=700),
        Made("dev-3", api, MONDAY, o=50, is_finished=False),
        Made("dev-4", api, MONDAY, o=7, is_priced=False),
        Made("dev-5", None, None, o=3),
        Made("dev-8", api, SUNDAY, i=11, is_priced=False),
    ]
    return team, made


def expected(made, key):
    groups = defaultdict(list)
    for one in made:
        groups[key and getattr(one, key)].append(one)
    return {value: pytest.approx(measures(some), abs=1e-6) for value, some in groups.items()}


def measures(made):
    costs = [3 * m.i + 15 * m.o + 3.75 * m.w + 0.3 * m.r for m in made if m.is_priced]
    return [
        len(made),
        *(sum(getattr(one, kind) for one in made) for kind in "iowr"),
        sum(costs) / 1e6 if costs else None,
        len(made) - len(costs),
        sum(not one.is_finished for one in made),
    ]


def keyed(rows, key):
    found = {key and row[key]: [row[name] for name in MEASURES] for row in rows}
    assert len(found) == len(rows)
    return found


def twice_over(files):
    return [files, [*reversed(files), *random.Random(2).sample(files, len(files))]]


def test_eight_people_merged(world):
    team, made = eight_people(world)
    dumps = [one.world.dump("--team", name=f"{one.name}.jsonl") for one in team]
    (shared := world.root / "shared").mkdir()
    for dump in dumps:
        shutil.copy(dump, shared)
    for number, order in enumerate([[shared, shared], twice_over(dumps)[1]]):
        lead = world.other(f"lead-{number}")
        for path in order:
            lead.run("merge", path)
        for key in KEYS:
            answer = lead.json("usage", "--by", key)
            assert keyed(answer["rows"], key) == expected(made, key)
            assert keyed([answer["totals"]], None) == expected(made, None)


@slowly_on_both
def test_eight_people_in_sql(world, engine):
    team, made = eight_people(world)
    files = [one.parquet("--team") for one in team]
    assert sum(pyarrow.parquet.read_metadata(one).num_rows for one in files) == len(made) + 73
    for order in twice_over(files):
        for key, rows in zip((None, *KEYS), engine(order, OVERALL, *QUERIES), strict=True):
            assert keyed(rows, key) == expected(made, key)


@pytest.mark.long
def test_shards_add_up_by_the_documented_key_and_not_by_person(world):
    team, made = eight_people(world)
    for one in team:
        shutil.copy(one.parquet("--team"), world.home / f"{one.name}.parquet")
    page = (CHECKOUT / "docs" / "teams.md").read_text(encoding="utf-8")
    [documented] = re.findall(r"Distributed\(.*copies, (.*)\);", page)
    steps, asked = [shipped("clickhouse"), shipped("clickhouse-load")], []
    for name, key in (("good", documented), ("bad", "cityHash64(person)")):
        for shard in range(3):
            steps += [
                f"CREATE DATABASE {name}{shard}",
                f"USE {name}{shard}",
                shipped("clickhouse"),
                f"INSERT INTO copies SELECT * FROM default.copies WHERE {key} % 3 = {shard}",
                shipped("clickhouse"),
            ]
        every = " UNION ALL ".join(f"SELECT * FROM {name}{shard}.responses" for shard in range(3))
        asked += [query.replace("FROM responses", f"FROM ({every})") for query in QUERIES]
    answers = clickhouse_steps([(world.home, sql) for sql in steps + asked])[len(steps) :]
    for key, good, bad in zip(KEYS, answers[:3], answers[3:], strict=True):
        assert keyed(good, key) == expected(made, key)
        assert sum(row["responses"] for row in bad) > len(made)


@on_both
def test_any_copies_settle_as_in_the_ledger(world, engine):
    team, chance = [Developer(world, n) for n in range(1, 5)], random.Random(3)
    world.write_config("[people]\n" + "".join(f'dev-{n} = ["desk-{n}"]\n' for n in range(1, 5)))
    for number in range(300):
        first, *others = chance.sample(team, chance.randint(1, 4))
        repo, is_named = chance.choice(REPOS), chance.random() < 0.3
        session = first.session(repo)
        for one in (first, *others):
            marks = {"requestSessionId": session} if is_named else {}
            is_fork = one is not first and (is_named or chance.random() < 0.5)
            if is_fork and not is_named:
                marks = {"forkedFrom": {"sessionId": session, "messageUuid": "u"}}
            one.log(
                chance.choice(REPOS) if is_fork else repo,
                f"n{number}",
                chance.choice([SUNDAY, MONDAY, MONDAY, None] if is_fork else [SUNDAY, MONDAY]),
                stop=chance.choice(["end_turn", None]),
                attributionSkill=chance.choice(["review", None]),
                **{kind: chance.choice([0, 0, 1000, 2000]) for kind in "iowr"},
                **marks,
            )
    world.run("merge", *(one.world.dump() for one in team))
    columns = ["response_id", "person", "machine", "repo", "skill", "finished", "cost_usd"]
    columns += COUNTS[1:]
    ours = pyarrow.parquet.read_table(world.dump(name="all.parquet"), columns=columns)
    query = f"SELECT {', '.join(columns)} FROM responses ORDER BY response_id"
    rows, weeks = engine([one.parquet() for one in team], query, shipped("by-week"))
    assert len(rows) > 290 and rows == ours.sort_by("response_id").to_pylist()
    assert {row["week"]: row["responses"] for row in weeks} == world.by("week", measure="responses")


@slowly_on_both
def test_real_agents_logs_plain_and_redacted_give_our_totals(world, engine):
    one, two = world.other("desk-1"), world.other("desk-2")
    for user, samples in ((one, ["print_basic", "print_resume"]), (two, ["print_resume"])):
        for name in samples:
            shutil.copytree(DATA / "client" / name, user.claude, dirs_exist_ok=True)
        agents.write_both(user)
        world.run("merge", user.dump())
    files = [one.dump(name="a.parquet"), two.dump("--redact", name="b.parquet")]
    [rows] = engine(files, shipped("by-person").replace("person", "model"))
    ours = keyed(world.json("usage", "--by", "model")["rows"], "model")
    assert len(ours) > 2
    assert keyed(rows, "model") == {key: pytest.approx(row, abs=1e-6) for key, row in ours.items()}


@on_both
def test_a_response_under_a_hidden_id_or_as_an_event_counts_once(world, engine):
    ann, lead = world.other("ann"), world.other("lead")
    ann.write(
        reply("a", o=1),
        reply("b", o=10, message={"id": "a plan"}),
        reply("c", o=100, message={"id": "another plan"}),
    )
    events.merge(lead, events.event("a", o=1), events.event("unlogged", o=1000))
    plain, hidden = ann.dump(name="a.parquet"), ann.dump("--redact", name="b.parquet")
    ann.data.joinpath("redaction.key").unlink()
    others = [ann.dump("--team", name="c.parquet"), lead.dump(name="d.parquet")]
    for files in ([plain, hidden, *others], [*others, hidden]):
        [[row]] = engine(files, OVERALL)
        assert (row["responses"], row["output_tokens"]) == (4, 1111)


def test_of_two_loads_at_once_the_slower_one_undoes_nothing(world):
    for name, output in (("slow", 1), ("quick", 10)):
        (user := world.other(name)).write(reply(name, o=output))
        user.dump(name="usage.parquet")
    load = shipped("clickhouse-load")
    begin, end = load.split("INSERT INTO generations")
    # One engine stands for two clients, so the slow one's temporary table gets another name.
    begin, end = (one.replace("this_generation", "slow") for one in (begin, end))
    steps = [(world.home, shipped("clickhouse")), (world.root / "slow", begin)]
    steps += [(world.home, "SELECT count(*) AS n FROM responses"), (world.root / "quick", load)]
    steps += [(world.home, f"INSERT INTO generations{end}"), (world.home, OVERALL)]
    answers = clickhouse_steps(steps)
    assert answers[2] == [{"n": 0}] and answers[-1][0]["output_tokens"] == 11


def price(usd, model="mine"):
    kinds = ("input", "output", "cache_write_5m", "cache_write_1h", "cache_read")
    return f"[models.{model}]\n" + "".join(f"{kind} = {usd}\n" for kind in kinds)


@on_both
def test_a_later_file_corrects_an_earlier_one(world, engine):
    dev, shop = Developer(world, 1), REPOS[0]
    dev.log(shop, "grows", MONDAY, o=5, stop=None, gitBranch="fix")
    dev.log(shop, "priced", MONDAY, o=10**6, model="mine")
    dev.log(shop, "wrongly", MONDAY, o=10**6, model="other")
    dev.world.write_prices(price(9) + price(9, "other"))
    earlier = dev.parquet(name="earlier")

    dev.log(shop, "grows", MONDAY, o=1000, gitBranch="fix")
    link = {"prNumber": 7, "prRepository": shop, "prUrl": f"https://github.com/{shop}/pull/7"}
    here = {"cwd": dev.clone(shop), "gitBranch": "fix"}
    linked = prompt(at=MONDAY, session="s9", **here), line("pr-link", MONDAY, "s9", **link, **here)
    dev.world.write(*linked, name="s9.jsonl")
    dev.world.write_prices(price(2))
    dev.world.write_config(f'[groups.acme]\nrepos = ["{shop}"]')
    later = dev.parquet("--machine", "renamed")

    query = "SELECT person, group_name, pr, finished, cost_usd FROM responses ORDER BY response_id"
    guide = (CHECKOUT / "docs" / "teams.md").read_text(encoding="utf-8")
    [example] = re.findall(r"```sql\n(SELECT.*?)```", guide, re.S)
    for files in ([earlier, later], [later, earlier]):
        rows, sums = engine(files, query, f"{example} ORDER BY pr")
        assert [list(row.values()) for row in sums] == [
            ["acme", "acme/shop#7", 0.015, 0],
            ["acme", None, 2, 1],
        ]
        assert [list(row.values()) for row in rows] == [
            ["renamed", "acme", "acme/shop#7", True, 0.015],
            ["renamed", "acme", None, True, 2],
            ["renamed", "acme", None, True, None],
        ]


@slowly_on_both
def test_a_stale_copy_in_a_colleagues_newer_file_undoes_nothing(world, engine):
    dev, colleague = Developer(world, 1), Developer(world, 2)
    dev.log(None, "grows", MONDAY, o=5, stop=None)
    dev.log(None, "priced", MONDAY, o=10**6, model="mine")
    colleague.world.run("merge", dev.world.dump())
    dev.log(None, "grows", MONDAY, o=1000)
    dev.world.write_prices(price(2))
    files = [dev.parquet(), colleague.parquet()]
    [rows] = engine(files, shipped("by-person"))
    assert keyed(rows, "person") == {"dev-1": [2, 0, 1_001_000, 0, 0, 2.015, 0, 0]}


@slowly_on_both
def test_a_released_file_loads_alone_and_beside_new_ones(world, engine):
    """It has desk-1's `done` of 1,000 output tokens, `grows` of 5 so far, and an unpriced `own`."""
    assert pyarrow.parquet.read_schema(RELEASED).names[-1] == "cost_usd"
    [rows] = engine([RELEASED, RELEASED], shipped("by-person"))
    assert keyed(rows, "person") == {"desk-1": [3, 0, 1012, 0, 0, 0.015075, 1, 1]}

    dev = Developer(world, 1)
    dev.log(REPOS[0], "grows", MONDAY, o=2000)
    for files in ([RELEASED, dev.parquet()], [dev.parquet(), RELEASED]):
        people, repos = engine(files, *QUERIES[:2])
        old, new = [2, 0, 1007, 0, 0, 0.015, 1, 0], [1, 0, 2000, 0, 0, 0.03, 0, 0]
        assert keyed(people, "person") == {"desk-1": old, "dev-1": new}
        assert keyed(repos, "repo") == {None: old, "acme/shop": new}


def test_the_views_have_the_same_columns_and_the_table_has_every_one_of_a_file(world):
    empty = world.dump(name="empty.parquet")
    table, view = in_clickhouse([empty], "DESCRIBE copies", "DESCRIBE responses")
    [duckdb_view] = in_duckdb([empty], "DESCRIBE responses")
    assert [row["name"] for row in table] == pyarrow.parquet.read_schema(empty).names
    assert [row["name"] for row in view] == [row["column_name"] for row in duckdb_view]


def test_the_command_prints_every_file(world):
    names = [path.stem for path in (CHECKOUT / "src" / "tokenbook" / "sql").iterdir()]
    names = [*(name for name in names if name != "by-key"), *(f"by-{key}" for key in KEYS)]
    assert world.run("sql", *names).stdout == "".join(f"{shipped(name)}\n" for name in names)
    assert "by-person" in world.run("sql", "people", code=2).stderr
