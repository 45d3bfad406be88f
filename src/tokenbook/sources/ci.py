"""The job of GitHub Actions or GitLab CI that this process runs in, from its standard variables."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from tokenbook.core import files
from tokenbook.core.remotes import repo_name

_PULL_REQUEST_REF = re.compile(r"refs/pull/(\d+)/|refs/heads/gh-readonly-queue/.+/pr-(\d+)-")
_LARGEST_EVENT = 32 * 2**20  # GitHub sends at most 25 MB
_CLOCK_ERROR_MS = 2000  # GitLab's server gives the start, by its own clock


class Job(NamedTuple):
    repo: str
    pull_request: str  # owner/name#number; empty if the job is not for one
    started: int  # 0 unless earlier jobs may have left their logs on this machine


def current_job(environ: Mapping[str, str]) -> Job | None:
    if environ.get("GITHUB_ACTIONS") == "true":
        return _on_github(environ)
    if environ.get("GITLAB_CI") == "true":
        return _on_gitlab(environ)
    return None


def _on_github(environ: Mapping[str, str]) -> Job | None:
    """The runner writes the event's file as the job starts."""
    repo, path = environ.get("GITHUB_REPOSITORY", ""), environ.get("GITHUB_EVENT_PATH", "")
    ref = _PULL_REQUEST_REF.match(environ.get("GITHUB_REF", ""))
    number = (ref[1] or ref[2]) if ref else _number_in_event(path)
    started = 0
    if environ.get("RUNNER_ENVIRONMENT") == "self-hosted" and os.path.isfile(path):
        started = int(1000 * os.stat(path).st_mtime)
    return _job(repo, repo, number, started)


def _number_in_event(path: str) -> str:
    """A comment on a pull request starts a job on the default branch, whose ref has no number."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        event = json.loads(files.read(path, _LARGEST_EVENT) or b"")
        if "pull_request" in event:
            return str(event["pull_request"]["number"])
        if "pull_request" in event["issue"]:
            return str(event["issue"]["number"])
    return ""


def _on_gitlab(environ: Mapping[str, str]) -> Job | None:
    repo, started = environ.get("CI_PROJECT_PATH", ""), 0
    if environ.get("CI_SHARED_ENVIRONMENT") == "true":
        with suppress(ValueError):
            start = datetime.fromisoformat(environ.get("CI_JOB_STARTED_AT", ""))
            started = int(1000 * start.timestamp()) - _CLOCK_ERROR_MS
    if number := environ.get("CI_MERGE_REQUEST_IID"):
        return _job(repo, environ.get("CI_MERGE_REQUEST_PROJECT_PATH") or repo, number, started)
    # A branch's pipeline lists the branch's open merge requests.
    listed = environ.get("CI_OPEN_MERGE_REQUESTS", "")
    target, _, number = ("" if "," in listed else listed).partition("!")
    return _job(repo, target, number, started)


def _job(repo: str, target: str, number: str, started: int) -> Job | None:
    if not (name := repo_name(repo)):
        return None
    has_one = repo_name(target) and re.fullmatch(r"[0-9]{1,9}", number)
    return Job(name, f"{repo_name(target)}#{int(number)}" if has_one else "", started)
