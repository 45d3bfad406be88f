"""A report is a folder and one entry in the registry."""

import json

import tokenbook
from tests.support.lines import reply
from tokenbook.frontends.hooks.answers import answer
from tokenbook.frontends.hooks.event import Event
from tokenbook.reports.registry import REPORTS, USE, Command

DEFINITION = """
from tokenbook.engine.totals.grouping import totals
from tokenbook.present.blocks import Notes
from tokenbook.present.cells import count, say
from tokenbook.reports.definition import Report
from tokenbook.reports.options import QUERY, Option

REPORT = Report(
    help="Output tokens, multiplied.",
    options=(Option("times", "--times", kind="number", default=1), *QUERY),
    compute=lambda book, times: times * totals(book).output_tokens,
    view=lambda product: [Notes([say("That makes {}.", count(product))])],
    data=lambda product: {"product": product},
)
"""


def test_every_front_end_reaches_it(world, monkeypatch):
    (world.root / "code/multiplied").mkdir(parents=True)
    (world.root / "code/multiplied/report.py").write_text(DEFINITION)
    monkeypatch.syspath_prepend(world.root / "code")
    monkeypatch.setitem(REPORTS, "multiplied", Command("multiplied.report:REPORT", USE))
    world.write(reply("a", o=700, model="mine"), reply("b", o=5))

    def slash(words):
        return answer(Event({"prompt": f"/tokenbook {words}"}))["reason"]

    words = "multiplied --times 3 --where model=mine"
    assert "That makes 2,100." in world.run(*words.split()).stdout
    assert "That makes 2,100." in slash(words)
    assert json.loads(slash("--json multiplied"))["product"] == 705
    assert "Output tokens, multiplied" in slash("help all") and "--times" in slash("multiplied -h")
    ledger = tokenbook.open_ledger()
    assert "multiplied" in ledger.reports
    assert ledger.report("multiplied", times=3, where={"model": "mine"})["product"] == 2100
    assert "That makes 705." in ledger.render("multiplied", format="markdown")
