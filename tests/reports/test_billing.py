"""Billed amounts and statements. Every expected amount is worked out by hand."""

import csv
import io
import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokenbook
from tests.engine.test_config import CLEAN, dollars
from tests.support import lines
from tests.support.site import eventually, serving
from tokenbook.engine.book.bill import rounded_together

NOVEMBER = ("--since", "2026-11", "--until", "2026-11")
ACME = ("--where", "group=acme")
TWO_CURRENCIES = """currency = "EUR"
[rates]
EUR = 0.9
JPY = 150
[groups.acme]
paths = ["/acme"]
markup = "50%"
[groups.kobe]
paths = ["/kobe"]
currency = "JPY"
[groups.nara]
paths = ["/nara"]
currency = "JPY"
"""


def on(day):
    return f"2026-{day}T12:00:00Z"


def bills(world, key, *args):
    report = world.json("usage", "--by", key, *args)
    rows = {row[key]: (row["billed"], row["currency"]) for row in report["rows"]}
    return rows, (report["totals"]["billed"], report["totals"]["currency"])


def sheet(world, *args):
    return list(csv.DictReader(io.StringIO(world.run(*args, "--format", "csv").stdout)))


@pytest.fixture
def freelancer(world):
    world.write(
        dollars(100, "a", on("11-03"), cwd=f"{world.home}/clients/acme/shop"),
        dollars(100, "b", on("11-04"), cwd="/rival/secret-plan", gitBranch="secret-branch"),
    )
    world.write_config(CLEAN)
    return world


def test_a_hundred_dollars_less_the_discount_plus_the_markup_converted(freelancer):
    # 100 * 0.9 * 1.2 * 0.92 and 100 * 0.9 * 0.92
    expected = {"acme": (99.36, "EUR"), None: (82.80, "EUR")}, (182.16, "EUR")
    assert bills(freelancer, "group") == expected
    assert bills(freelancer, "month")[0] == {"2026-11": (182.16, "EUR")}
    assert freelancer.totals()["cost_usd"] == 200
    for command in ("daily", "projects", "sessions", "blocks", "prompts"):
        assert "€182.16" in freelancer.run(command).stdout


def test_the_api_and_a_sheet_bill_alike_and_a_redacted_page_does_not(freelancer):
    rows = sheet(freelancer, "daily")
    assert list(rows[0])[-4:-2] == ["billed", "currency"]
    assert [row["billed"] for row in rows] == ["99.36", "82.8"]
    usage = tokenbook.open_ledger().usage("group")
    assert (usage.totals.billed, usage.totals.currency) == (182.16, "EUR")
    assert usage.records()[0]["billed"] == 99.36
    page = freelancer.run("report", "--redact", "--format", "html", *ACME).stdout
    assert "$100.00" in page and "€" not in page and "acme" not in page


def test_the_site_bills_a_group_whose_path_starts_at_home(freelancer):
    with serving(freelancer) as site:
        assert eventually(lambda: "€99.36" in site.get("/explore?by=group&since=2026-11").text)
        rows = site.get("/api/usage?by=group").json()["rows"]
    assert {row["group"]: row["billed"] for row in rows} == {"acme": 99.36, None: 82.8}


def test_without_money_settings_nothing_is_billed(world):
    world.write(dollars(1))
    world.write_config("[groups.a]\npaths = ['/work']\n[rates]\nEUR = 0.9")
    assert not {"billed", "currency"} & {*world.totals(), *sheet(world, "daily")[0]}
    assert "Billed" not in world.run("daily").stdout


def test_currencies_are_never_added(world):
    world.write(
        dollars(10, "a", on("11-01"), cwd="/acme"),
        dollars(20, "k", on("11-01"), cwd="/kobe"),
        dollars(1, "k2", on("11-02"), cwd="/kobe"),
        dollars(30, "n", on("11-03"), cwd="/nara"),
    )
    world.write_config(TWO_CURRENCIES)
    rows, total = bills(world, "group")
    assert rows == {"acme": (13.5, "EUR"), "kobe": (3150, "JPY"), "nara": (4500, "JPY")}
    assert total == (59.4, "EUR")  # (15 + 21 + 30) * 0.9
    assert bills(world, "day")[0]["2026-11-01"] == (31.5, "EUR")
    assert bills(world, "day", "--where", "group=KOBE")[1] == (3150, "JPY")
    assert bills(world, "day", "--where", "group=kobe", "--where", "group=nara")[1] == (45.9, "EUR")
    assert bills(world, "day", "--where", "group=kobe", "--until", "2026-01")[1] == (0, "JPY")
    table = world.run("usage", "--by", "group").stdout
    assert re.search(r"kobe .* ¥3,150\n", table) and "in that group's currency" in table
    assert list(bills(world, "group", "--sort", "billed")[0]) == ["nara", "kobe", "acme"]
    amounts = [row["billed"] for row in sheet(world, "statement", "--by", "day")]
    assert amounts == ["31.50", "0.90", "27.00", "59.40"]


def test_each_month_has_its_own_rate_and_a_missing_one_is_an_error(world):
    world.write(*(dollars(10, f"m{month}", on(f"{month}-15")) for month in (10, 11, 12)))
    rates = 'currency = "EUR"\n[rates.EUR]\n"2026-11" = 0.9\n"2026-12" = 0.8\n'
    world.write_config(rates)
    assert bills(world, "model", "--since", "2026-11")[1] == (17, "EUR")
    said = world.run("statement", "--by", "day", "--since", "2026-11", COLUMNS="120").stdout
    assert "1 USD = 0.9 EUR in 2026-11, 0.8 EUR in 2026-12" in said
    for command in (["daily"], ["models", "--json"], ["statement", "--by", "day"]):
        failed = world.run(*command, code=1)
        assert "rates.EUR has no exchange rate for 2026-10" in failed.stderr and not failed.stdout
    world.write_config(rates + "default = 0.5")
    assert bills(world, "model")[1] == (22, "EUR")


def test_an_unpriced_row_is_not_billed_as_nothing(world):
    world.write(lines.reply(i=5, model="house-model"))
    world.write_config(CLEAN)
    assert bills(world, "model") == ({"house-model": (None, "EUR")}, (None, "EUR"))


@pytest.mark.parametrize("form", ["table", "markdown", "html", "csv", "json"])
@pytest.mark.parametrize("key", ["repo", "pr", "day"])
def test_a_statement_shows_only_what_its_reader_may_see(freelancer, form, key):
    freelancer.write(b'{"type":"assistant","usage": broken\n', name="secret-log.jsonl")
    text = freelancer.run("statement", *ACME, *NOVEMBER, "--by", key, "--format", form).stdout
    text = re.sub(r"(?s)<head>.*</head>|<svg.*?</svg>", "", text)
    assert "99.36" in text and "0.92" in text and "published price" in text and "acme" in text
    hidden = r"secret|rival|markup|discount|list|\d%|\$|\b(100|108|90|92|82\.8)(\.0+)?\b(?<!0\.92)"
    assert not re.findall(f"(?i){hidden}|{re.escape(str(freelancer.root))}", text)


def test_a_statements_rounded_lines_add_up_to_its_total(world):
    # Each line is 1 * 0.335 = €0.335, and three of them are €1.005.
    world.write(*(dollars(1, f"d{day}", on(f"11-0{day}")) for day in (1, 2, 3)))
    world.write_config('currency = "EUR"\n[rates]\nEUR = 0.335')
    rows = sheet(world, "statement", "--by", "day", *NOVEMBER)
    assert [row["billed"] for row in rows] == ["0.34", "0.34", "0.33", "1.01"]
    assert (rows[-1]["day"], rows[-1]["exchange_rate"]) == ("Total", "1 USD = 0.335 EUR")
    assert (rows[-1]["first_day"], rows[-1]["last_day"]) == ("2026-11-01", "2026-11-30")


@given(st.lists(st.integers(0, 10**9), max_size=30), st.sampled_from([0, 2, 3]))
def test_rounding_moves_no_line_by_a_whole_unit(millionths, decimals):
    unit = 10 ** (6 - decimals)
    amounts = rounded_together([Decimal(one).scaleb(-6) for one in millionths], decimals)
    rounded = [int(one.scaleb(6)) for one in amounts]
    assert sum(rounded) == (sum(millionths) + unit // 2) // unit * unit
    assert all(abs(a - b) < unit and not a % unit for a, b in zip(rounded, millionths, strict=True))


def test_what_is_missing_is_called_out_before_a_statement_is_sent(world):
    world.write(
        dollars(1, "a", on("11-01")),
        dollars(1, "b", on("11-01"), stop=None),
        dollars(1, "c", None),
        lines.reply("d", on("11-02"), i=5, model="house-model"),
    )
    page = world.root / "statement.md"
    period = ("--since", "2026-11", "--until", "2099-01")
    said = " ".join(world.run("statement", "--by", "day", *period, "-o", page).stderr.split())
    for gap in (
        "1 response with no known price (a private model)",
        "final output count of 1",
        "not over",
    ):
        assert gap in said and gap in page.read_text()
    assert "give no time: 1 response" in said and "covers all your work" in said
    assert "no price" in page.read_text().split("2026-11-02")[1].splitlines()[0]
    assert "Before you send" not in world.run("statement", "--until", "2026-10").stderr
