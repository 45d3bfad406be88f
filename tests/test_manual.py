"""The docs, against the code."""

import re
import shlex

import click
import pytest

from scripts.reference import PAGE, reference
from tests.support.world import CHECKOUT
from tokenbook.core.settings import KEYS, Settings
from tokenbook.frontends.cli.commands import command_first
from tokenbook.frontends.cli.main import cli
from tokenbook.sources.registry import SOURCES

PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
}
CONFIG, SETTINGS, VARIABLES = re.split(
    "\n## (?:statusline.conf|Environment variables)\n", PAGES[CHECKOUT / "docs" / "settings.md"]
)


def rows(text):
    """The names in each table row's first cell, and its second cell."""
    found = re.findall(r"^\| (`.*?`) \|(.*?)\|", text, re.M)
    return [(re.findall(r"`(\w+)`", names), second.strip()) for names, second in found]


def test_the_command_reference_is_current():
    assert PAGES[PAGE] == reference(), "run: make reference"


def test_every_setting_is_documented_with_its_default():
    assert sorted(key for keys, _ in rows(SETTINGS) for key in keys) == sorted(KEYS)
    for keys, cell in rows(SETTINGS):
        if keys[0].startswith("color_"):  # their defaults are described, not spelt
            continue
        defaults = cell.replace("`", "").split(", ")
        for key, default in zip(keys, defaults * len(keys), strict=False):
            documented = Settings(f"{key}={default}" if default else "")
            assert not documented.mistakes
            assert (documented[key] if default else None) == KEYS[key][0], key


def test_every_variable_of_ours_is_documented():
    code = "".join(path.read_text(encoding="utf-8") for path in (CHECKOUT / "src").rglob("*.py"))
    used = set(re.findall(r'"((?:TOKENBOOK|CONTEXT_STATS)_[A-Z_]+)"', code))
    used.update(source.variable for source in SOURCES.values())
    assert {name for names, _ in rows(VARIABLES) for name in names} == used | {"NO_COLOR"}


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in (
        one.partition("#") for one in re.findall(r"\]\((?!https:)(.*?)\)", PAGES[page])
    ):
        path = (page.parent / target).resolve() if target else page
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", PAGES.get(path, ""), re.M)
        anchors = [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
        assert not anchor or anchor in anchors, f"{target}#{anchor}"


def test_example_commands_use_real_options():
    pattern = re.compile(r"^tokenbook (.*)|`tokenbook ([^`]*)`", re.M)
    examples = ["".join(one) for text in PAGES.values() for one in pattern.findall(text)]
    checked = 0
    for words in (shlex.split(one, comments=True) for one in examples if " -" in one):
        command, words = cli, command_first(words)
        while isinstance(command, click.Group):
            name = words.pop(0)
            command = command.get_command(click.Context(command), name)
            assert command, name
        known = {name for one in command.params for name in (*one.opts, *one.secondary_opts)}
        if command.name != "demo":
            assert {word for word in words if word.startswith("--")} <= known, words
            checked += 1
    assert checked > 20
