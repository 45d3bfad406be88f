"""config.toml as people type it, and what each mistake is told."""

import pytest

from tests.support import lines

CLEAN = """currency = "EUR"
discount = "10%"
week_starts = "sunday"
[rates]
EUR = 0.92
[groups.acme]
paths = ["~/clients/acme"]
markup = "20%"
[people]
ops = ["desk", "laptop"]
[plan]
usd_per_month = 200
renews_on = 14
"""


def dollars(amount, name="a", at=1, **fields):
    """A response of this cost: the model's input is $5 for a million tokens."""
    tokens = amount * 200_000
    return lines.reply(name, at, i=tokens, model="claude-opus-4-5", session=name, **fields)


def in_group(world, cwd, pattern):
    world.write(dollars(1, cwd=cwd))
    world.write_config(f"[groups.g]\npaths = ['{pattern}']")
    return world.by("group", measure="responses") == {"g": 1}


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.upper().replace("CLIENTS/ACME", "clients/acme").replace(".ACME", ".acme"),
        CLEAN.replace("EUR", "eur").replace("sunday", "Sun").replace("= 14", '= "14th"'),
        CLEAN.replace('acme"]', 'acme/"]').replace("%", " %").replace("0.92", '"0,92"'),
        CLEAN.replace('["~/clients/acme"]', r"'~\clients\acme\'"),
        CLEAN.replace("EUR = 0.92", 'EUR."2026-12" = 0.92'),
        CLEAN.replace("[rates]", "[rates.2026-12]"),
    ],
)
def test_every_spelling_gives_the_same_bill(world, typed):
    world.write(dollars(100, cwd=f"{world.home}/clients/acme/shop"))
    world.write_config(typed)
    (row,) = world.json("usage", "--by", "group,week")["rows"]
    assert (row["group"], row["week"]) == ("acme", "2026-12-20")
    assert (row["billed"], row["currency"]) == (99.36, "EUR")


@pytest.mark.parametrize(
    ("cwd", "pattern", "is_in"),
    [
        ("/c/acme", "/c/acme/", True),
        ("/c/acme/a/b", "/c/acme", True),
        ("/c/acme-two", "/c/acme", False),
        ("/c/Acme", "/c/acme", False),
        ("/c/acme-two/src", "/c/acme-*", True),
        ("/x/y/acme/src", "**/acme", True),
        ("/x/y/acme/src", "*/acme", True),
        ("/x/y/not-acme", "**/acme", False),
        ("/c/[old]/a", "/c/[old]", True),
        ("/c/acme/.claude/worktrees/fix", "/c/acme", True),
        (r"c:\Work\ACME\src", "C:\\work\\acme\\", True),
        (r"C:\Work\acme", "c:/work/ac*", True),
        (r"D:\Work\acme", r"C:\Work", False),
    ],
)
def test_which_folders_a_path_covers(world, cwd, pattern, is_in):
    assert in_group(world, cwd, pattern) == is_in


def test_a_path_through_a_link_covers_where_it_leads(world):
    (world.root / "disk" / "acme").mkdir(parents=True)
    (world.home / "clients").symlink_to(world.root / "disk")
    assert in_group(world, f"{world.root}/disk/acme", "~/clients/acme")


@pytest.mark.parametrize(("day", "week"), [("monday", "14"), ("sunday", "20"), ("saturday", "19")])
def test_a_week_starts_on_the_chosen_day(world, day, week):
    world.write(dollars(1), dollars(2, "b", at=8 * 86400))  # a Sunday, and the Monday after next
    world.write_config(f'week_starts = "{day}"')
    later = {"14": "28", "20": "27", "19": "26"}[week]
    expected = {f"2026-12-{week}": 1, f"2026-12-{later}": 2}
    assert world.by("week", measure="cost_usd") == expected
    assert world.totals("--where", "week=2026-12-20")["cost_usd"] == 1


GROUP = "[groups.acme]\npaths = ['/a']\n"


@pytest.mark.parametrize(
    ("typed", "key", "fix"),
    [
        (GROUP + "markup = 20", "groups.acme.markup", 'ambiguous. Write a percentage, as in "20%"'),
        (GROUP + "markup = 0.2", "groups.acme.markup", 'as in "20%"'),
        (GROUP + "markup = '20'", "groups.acme.markup", "ambiguous"),
        (GROUP + "markups = '20%'", "groups.acme.markups", "Did you mean markup?"),
        (GROUP + "currency = 'GBP'", "rates.GBP", "add GBP ="),
        (GROUP + "[groups.ACME]\npaths = ['/b']", "groups", "Keep one"),
        ("[groups.acme]\nmarkup = '5%'", "groups.acme", "Add paths"),
        ("[groups.acme]\npaths = ['clients']", "groups.acme.paths", "start with ~/"),
        ('[groups.acme]\npaths = ["C:\\temp"]', "groups.acme.paths", "single quotes"),
        ('[groups.acme]\npaths = ["C:\\Users"]', "line 2", "single quotes"),
        ("[groups.acme]\nrepos = ['shop']", "groups.acme.repos", '"owner/name"'),
        ("discount = 10", "discount", '"10%"'),
        ("discount = '110%'", "discount", '"100%"'),
        ("currency = 'EUR'", "rates.EUR", "add EUR ="),
        ("currency = 'euro'", "currency", '"EUR"'),
        ("curency = 'EUR'", "curency", "Did you mean currency?"),
        ("week_starts = 7", "week_starts", "sunday"),
        ("[rates]\nEUR = 0", "rates.EUR", "above 0"),
        ("[rates]\nEUR = nan", "rates.EUR", "above 0"),
        ("[rates]\nKRW = '1,300'", "rates.KRW", "comma"),
        ("[rates]\nUSD = 1.08", "rates.USD", "Remove it"),
        ("[rates.EUR]\nnovember = 0.9", "rates.EUR.november", '"2026-11"'),
        ("[rates]\nEUR = 0.9\ncurrency = 'EUR'", "rates.currency", "Move it above"),
        ("[people]\na = ['desk']\nb = ['Desk']", "people.b", "Keep it in one"),
        ("[plan]\nrenews_on = 3", "plan.usd_per_month", "Add the fee"),
        ("[plan]\nusd_per_month = 20\nrenews_on = 32", "plan.renews_on", "1 to 31"),
        ("plan = 200", "plan", "Write [plan]"),
        ("[[budgets]]\ngroup = 'x'\nusd_per_week = 5", "budgets[1].group", "[groups.NAME]"),
        ("[[budgets]]\nperson = 'x'", "budgets[1]", "usd_per_week"),
    ],
)
def test_a_mistake_names_its_key_and_the_fix(world, typed, key, fix):
    world.write(dollars(1))
    world.write_config(typed)
    for command in ("daily", "doctor"):
        said = " ".join(world.run(command, code=1, COLUMNS="400").output.split())
        assert "config.toml" in said and key in said and fix in said


def test_an_address_is_refused_without_being_repeated(world):
    world.write_config("[groups.a]\nrepos = ['https://me:secret@example.test/a/b']")
    said = world.run("daily", code=1).output
    assert "groups.a.repos" in said and "secret" not in said


def test_doctor_names_what_matches_nothing_and_a_month_without_a_rate(world):
    world.write(dollars(1, cwd="/b"))
    world.run("sync")
    rates = "currency = 'EUR'\n[rates.EUR]\n2026-11 = 0.9\n"
    world.write_config(rates + GROUP + "[groups.b]\npaths = '/b'\n[people]\nops = 'desk'")
    said = world.run("doctor", code=1, COLUMNS="400").output
    assert "in the group acme" in said and "in the group b" not in said
    assert "from the person ops" in said and "no exchange rate for 2026-12" in said
