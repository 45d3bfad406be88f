"""The server: who gets in, what a request may ask for, and the API."""

import os
import re
import socket
import stat
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest

from tests.support import agents
from tests.support.lines import prompt, reply
from tests.support.site import Site, eventually, serving
from tests.support.world import World, posix_only
from tokenbook.reports.registry import REPORTS, report_named


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    user = World(tmp_path_factory.mktemp("served").resolve())
    user.write(
        prompt("private words", promptId="p1"),
        reply("a", i=1000, o=100),
        reply("b", 2, o=7, model="mystery"),
        b"{not json\n",
    )
    with serving(user) as site:
        yield user, site


@pytest.fixture
def site(served):
    return served[1]


def test_the_token_becomes_a_cookie_and_leaves_the_address(site):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{43}", site.address)
    moved = site.get(f"/explore?by=model&token={site.token}", {})
    assert (moved.status, moved.headers["Location"]) == (303, "/explore?by=model")
    cookie = moved.headers["Set-Cookie"]
    assert cookie.startswith(site.cookie) and "HttpOnly" in cookie and "SameSite=strict" in cookie
    assert site.get(f"//elsewhere?token={site.token}", {}).headers["Location"] == "/elsewhere"
    assert site.get(f"/api/daily?token={site.token}", {}).json()["totals"]["responses"] == 2


@pytest.mark.parametrize("path", ["/", "/api/daily", "/state", "/assets/site.js", "/nothing"])
def test_no_token_or_a_wrong_one_is_refused(site, path):
    wrong = {"Cookie": site.cookie[:-1] + "é"}
    for refused in (
        site.get(path, {}),
        site.get(path, wrong),
        site.get(f"{path}?token=%C3%A9", {}),
    ):
        assert refused.status == 403 and "Set-Cookie" not in refused.headers
        assert site.token not in refused.text


@pytest.mark.parametrize(
    "header",
    [
        {"Host": "example.invalid:PORT"},
        {"Host": "127.0.0.1.example.invalid:PORT"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "http://example.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_host_or_site_is_refused_even_with_the_cookie(site, header):
    foreign = {name: value.replace("PORT", str(site.port)) for name, value in header.items()}
    assert site.get("/api/daily", {"Cookie": site.cookie, **foreign}).status == 403
    assert site.get("/api/daily", {"Cookie": site.cookie, "Origin": site.origin}).status == 200


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE", "PATCH", "OPTIONS"])
def test_only_get(site, method):
    assert site.get("/api/daily", method=method).status == 405


def test_every_reply_has_a_strict_policy(site):
    for one in (site.get("/"), site.get("/api/daily"), site.get("/", {}), site.get("/nothing")):
        policy = one.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy and "*" not in policy
        assert one.headers["Referrer-Policy"] == "no-referrer"
        assert one.headers["Cache-Control"] == "no-store"


def test_no_option_may_name_a_file(served):
    user, site = served
    asked = [
        f"{name}?{spelling}={'claude=' * (option.name == 'dir')}{quote(str(user.path()))}"
        for name in REPORTS
        for option in report_named(name).options
        if option.names_files or option.kind == "path"
        for spelling in (option.name, option.flags.split()[0].lstrip("-"))
    ]
    assert {"docs?project", "modes?session-file", "session?file", "daily?claude_dir"} <= {
        one.partition("=")[0] for one in asked
    }
    for one in asked:
        refused = site.get(f"/api/{one}")
        assert refused.status == 400 and "cannot name a file" in refused.json()["error"], one
    assert site.get(f"/api/daily?output={user.root / 'out'}").status == 400


@posix_only
def test_a_project_is_never_looked_for_on_disk(served):
    user, site = served
    (link := user.home / "link").symlink_to("/work/shop")
    assert user.totals("--project", link)["responses"] == 2  # the command line follows it
    for asked in (f"project={link}", f"where=directory={link}", "project=~/link"):
        assert site.get(f"/api/daily?{asked}").status == 404
    for known in ("shop", "/work/shop"):
        assert site.get(f"/api/daily?project={known}").json()["totals"]["responses"] == 2


def test_it_writes_no_redaction_key(served):
    user, site = served
    assert site.get("/api/prompts?redact=true").status == 400
    assert not (user.data / "redaction.key").exists()
    assert user.json("prompts", "--redact") == site.get("/api/prompts?redact=true").json()


def test_the_api_gives_what_json_does(served, monkeypatch):
    user, site = served
    monkeypatch.chdir(user.home)
    for name in REPORTS:
        assert site.get(f"/api/{name}").json() == user.json(name), name
    asked = site.get("/api/usage?by=model&by=day&where=agent=main&sort=output&top=1")
    flags = ["--by", "model,day", "--where", "agent=main", "--sort", "output", "--top", 1]
    assert asked.text == user.run("usage", *flags, "--json").stdout
    assert asked.json()["rows"][0]["cost_usd"] == 0.0045
    assert site.get("/api/models?format=csv").text == user.run("models", "--format", "csv").stdout


def test_the_api_has_words_only_when_asked(site):
    assert "private words" not in site.get("/api/prompts").text
    assert "private words" in site.get("/api/prompts?text=true").text


@pytest.mark.parametrize(
    ("asked", "status", "words"),
    [
        ("forget", 404, "not a report"),
        ("session?id=nope", 404, "no session's id starts with 'nope'"),
        ("daily?since=soon", 400, "since: 'soon' is not a date"),
        ("daily?colour=red", 400, "no option 'colour'"),
        ("usage?by=size", 400, "'size' is not one of"),
        ("daily?session=a&session=b", 400, "give it once"),
        ("daily?format=html", 400, "format"),
    ],
)
def test_a_bad_question_gets_its_cause(site, asked, status, words):
    refused = site.get(f"/api/{asked}")
    assert refused.status == status and words in refused.json()["error"]


def test_a_port_in_use_is_named(world):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        process = world.start("serve", "--port", port, "--no-open")
        printed, said = process.communicate(timeout=60)
    assert (process.returncode, printed) == (1, b"")
    assert f"port {port}: it is in use" in said.decode()


@posix_only
def test_the_demo_is_served_and_removed(world):
    with serving(world, "demo") as site:
        assert site.get("/api/daily").json()["totals"]["responses"] > 1000
        missing = site.get("/api/session?id=nope").json()["error"]
        [folder] = set(re.findall(r"\S*tokenbook-demo-\w+", missing))
        assert os.path.isdir(folder)
    assert not (os.path.exists(folder) or world.data.exists())


def test_it_follows_logs_that_appear_later_and_has_its_own_cookie(world, site):
    with serving(world) as other:

        def output():
            return other.get("/api/daily").json()["totals"]["output_tokens"]

        both = {"Cookie": f"{site.cookie}; {other.cookie}"}
        assert [one.get("/state", both).status for one in (site, other)] == [200, 200]
        assert other.get("/state", {"Cookie": site.cookie}).status == 403
        assert output() == 0
        world.write(reply("a", o=5))
        eventually(lambda: output() == 5)
        world.write_at_home(agents.CHAT, agents.header(), agents.message(output=20))
        eventually(lambda: output() == 25)


@posix_only
def test_the_browser_gets_a_private_file_and_not_the_token(world):
    browser = world.root / "browser"
    browser.write_text(f"#!/bin/sh\necho \"$@\" > '{world.root}/given'\n")
    browser.chmod(0o755)
    world.env["BROWSER"] = str(browser)
    site = Site(world.start("serve", "--port", 0))
    try:
        given = world.root / "given"
        argument = eventually(lambda: given.exists() and given.read_text().strip())
        page = Path(urlsplit(argument).path)
        assert site.token not in argument and site.address in page.read_text()
        assert [stat.S_IMODE(os.stat(one).st_mode) for one in (page, page.parent)] == [0o600, 0o700]
    finally:
        site.stop()
    assert site.process.returncode == 0 and not page.parent.exists()


def test_other_commands_do_not_load_the_server(world):
    code = (
        "import sys; from tokenbook.frontends.cli.main import cli;"
        "cli.main(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = world.start(code=code).communicate(timeout=60)[0].decode()
    assert "serve" in loaded and "starlette" not in loaded and "uvicorn" not in loaded
