"""What is forgotten, shared, billed or summed is exactly what was named, by every command."""

import re
import shlex

import pytest

from tests.support.lines import reply
from tests.support.repos import clone, link, work, write

ACCOUNT = "210987654321"
ARN = f"arn:aws:bedrock:us-east-1:{ACCOUNT}:application-inference-profile/a1b2c3d4e5f6"
MILLION = 1_000_000  # of output tokens cost $15


@pytest.fixture
def code(world):
    """Two sessions begin at home and move on. Outputs are powers of two, in millions."""
    code = world.home / "code"
    secret = clone(code / "secret", "git@github.com:acme/secret.git")
    other = clone(code / "other", "git@github.com:beta/other.git")
    visits = [("a", world.home), ("a", secret), ("b", world.home), ("b", other)]
    visits += [("c", secret / "api"), ("d", code / "secret-two")]
    write(world, *(work(one, 2**n * MILLION, cwd, at=n) for n, (one, cwd) in enumerate(visits)))
    return code


def millions(world, *filters):
    return world.totals(*filters)["output_tokens"] / MILLION


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("~/code/secret", 18),
        ("code/secret/", 18),
        ("~/code/secret/api", 16),
        ("./code/other", 8),
        ("~/code", 58),
        ("~ (alone)", 15),
        ("home", 15),  # a name means that row of a table
    ],
)
def test_every_command_takes_the_work_at_or_below_a_path(world, code, typed, expected):
    assert millions(world, "--project", typed) == expected
    assert world.json("statement", "-p", typed)["totals"]["billed"] == 15 * expected
    hidden = world.json("report", "--redact", "-p", typed)["recorded"]["totals"]
    assert hidden["output_tokens"] == expected * MILLION
    (lead := world.other("lead")).run("merge", world.dump("--team", "--where", f"project={typed}"))
    assert millions(lead) == expected
    world.run("forget", "--project", typed, "--yes")
    assert millions(world) == 63 - expected


@pytest.mark.parametrize("command", ["daily", "statement", "forget --yes"])
def test_a_home_that_is_a_project_and_holds_others_is_refused(world, code, command):
    refusal = world.run(*command.split(), "--project", "~", code=1).stderr
    assert "(alone)" in refusal and str(code / "secret-two") in refusal
    assert millions(world) == 63


def test_a_word_that_is_a_folder_here_and_a_project_elsewhere_is_refused(world, code):
    write(world, work("e", 1, "/far/code"))
    refusal = world.run("daily", "-p", "code", code=1).stderr
    assert "/far/code" in refusal and str(code) in refusal


def test_a_directory_is_only_where_sessions_began(world, code):
    assert millions(world, "--where", "directory=~") == 15
    refusal = world.run("daily", "--where", "directory=~/code/other", code=1).stderr
    assert "no session began in" in refusal


def test_one_session_of_a_folder_or_of_no_project(world, code):
    world.write(reply("x", o=5, session="x", cwd=""), name="x.jsonl")
    for condition, session in (("project=(unknown)", "x"), ("project=~/code/other", "b")):
        assert world.json("session", "--where", condition)["rows"][0]["session"] == session


@pytest.mark.parametrize("form", ["table", "json", "csv", "markdown", "html"])
def test_a_statement_has_no_path_account_or_other_client(world, code, form):
    world.append(
        reply("z", 9, o=1, model=ARN, session="c", cwd=str(code / "secret")), name="c.jsonl"
    )
    for more in ([], ["--where", f"model={ARN}"]):
        made = world.run("statement", "-p", "~/code/secret", *more, "--format", form)
        assert "a private model" in " ".join(made.stdout.split()) and ACCOUNT in made.stderr
        assert not any(word in made.stdout for word in (str(world.home), ACCOUNT, "beta/"))


def test_the_sender_is_told_when_a_statement_spans_clients(world, code):
    assert "every client" in world.run("statement", "--source", "claude").stderr
    world.write_config('[groups.acme]\nrepos = ["acme/*"]\n[groups.beta]\nrepos = ["beta/*"]')
    assert "several groups: acme, beta" in world.run("statement", "-p", "~/code").stderr
    assert "covers" not in world.run("statement", "-p", "~/code/secret").stderr


@pytest.mark.parametrize("form", ["json", "markdown", "html"])
@pytest.mark.parametrize("command", ["report", "export a"])
def test_a_redacted_document_has_no_billed_amount(world, code, command, form):
    world.write_config(
        'currency = "EUR"\n[rates]\nEUR = 1\n[groups.g]\npaths = ["~"]\nmarkup = "20%"'
    )
    text = world.run(*command.split(), "--redact", "--format", form).stdout
    assert not re.search(r'€|EUR\b|Billed|"billed": \d', text)


@pytest.mark.parametrize(
    "condition",
    ["project=~/code", "project=~/code/secret", "project=home", "repo=acme/secret", "group=acme"],
)
def test_the_commands_in_a_redacted_report_run_and_stay_redacted(world, code, condition):
    world.write_config('[groups.acme]\nrepos = ["acme/*"]')
    write(world, link("c", 7, "acme/secret"))
    first = world.json("report", "--redact", "--where", condition)
    text = world.run("report", "--redact", "--where", condition).stdout
    commands = re.findall(r"tokenbook ((?:report|export) [^`\n]*?)(?:\.? *$|`)", text, re.MULTILINE)
    assert {command.split()[0] for command in commands} == {"report", "export"}
    for command in commands:
        assert "--redact" in command
        if command.startswith("report"):
            again = world.json(*shlex.split(command))
            assert again["recorded"]["totals"] == first["recorded"]["totals"]
        else:
            world.run(*shlex.split(command))
