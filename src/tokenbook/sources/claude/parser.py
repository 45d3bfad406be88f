"""Claude Code's transcripts, from client 1.0 on."""

import re
from datetime import datetime
from zlib import crc32

import msgspec

from tokenbook.core.remotes import pull_request_at, repo_name
from tokenbook.model import records
from tokenbook.model.facts import Findings
from tokenbook.model.records import COMPACTION, MAIN_THREAD, NEVER
from tokenbook.sources.claude import files, listings, prefix, wire
from tokenbook.sources.claude.attribution import copied_from
from tokenbook.sources.claude.inputs import SEARCH_TOOL, add_inputs, note_call
from tokenbook.sources.claude.limit_hits import SYNTHETIC, limit_hit
from tokenbook.sources.claude.prompts import note_prompt
from tokenbook.sources.claude.responses import ResponseCollector, note_refusal
from tokenbook.sources.claude.state import Call, State, remember
from tokenbook.sources.collector import MAX_TITLE, origin_of
from tokenbook.sources.decoding import DECODE_ERRORS, decode_as, milliseconds, salvage, usable
from tokenbook.sources.git.logged import MAY_COMMIT, commits_in, with_named
from tokenbook.sources.registry import CLAUDE as CLAUDE

_SUMMARY_TITLE, _AI_TITLE, _CUSTOM_TITLE = range(3)
_UNNAMED_AGENT = "sidechain"
_AGENT_IN_RESULT = re.compile(rb'(?:\\n|")agentId: (\w{1,64})')

_decode_line = msgspec.json.Decoder(wire.Line, strict=False).decode
_decode_state = msgspec.msgpack.Decoder(State).decode


class TranscriptParser:
    def __init__(self, path: str, state: bytes) -> None:
        self.findings = Findings()
        self._state = _decode_state(state) if state else State()
        self._responses = ResponseCollector(self._state, origin_of(path))
        self._path = path
        self._file_agent = files.agent_of(path)
        self._record: bytes | memoryview = b""
        self._number = 0
        self._uses: set[tuple[str, str, str, str]] = set()

    def read(self, record: bytes | memoryview, number: int, /) -> str | None:
        try:
            line = _decode_line(record)
        except DECODE_ERRORS:
            salvaged, reason = salvage(wire.Line, bytes(record), wire.holds_usage)
            for mended in salvaged:
                reason = self.read(mended, number) or reason
            return reason

        self._record, self._number = record, number
        state = self._state
        if (time := usable(line.timestamp)) is not None:
            state.last_time = time
            if state.file_start is None:
                state.file_start = time
        if line.type not in ("assistant", "user"):
            return self._other(line, time)
        if line.session_id != state.session or state.summaries:
            self._enter_session(line, time)
        agent = self._agent(line) if line.is_sidechain or line.agent_id else self._file_agent
        if line.cwd and not agent:
            state.cwd, state.branch = line.cwd, line.git_branch or ""
        self._converse(line, agent, time, False)
        return None

    def finish(self) -> bytes:
        self.findings.responses = self._responses.finish()
        self.findings.old_keys = self._responses.old_keys()
        self.findings.omissions += self._responses.omissions
        self.findings.uses = [records.Use(*use) for use in sorted(self._uses)]
        if self._file_agent and self._state.session:
            self._note_agent(self._file_agent, files.agent_type_beside(self._path))
        self.findings.agents = list(dict.fromkeys(self.findings.agents))  # each line repeats one
        return msgspec.msgpack.encode(self._state)

    def _converse(self, line: wire.Line, agent: str, time: datetime | None, relayed: bool) -> None:
        message, state = line.message, self._state
        if message is None:
            return
        if line.type == "assistant":
            if type(message.content) is list:
                for block in message.content:
                    if block.id and (use := note_call(block, state.calls)):
                        self._uses.add((state.session, *use))
                    elif block.type == "fallback":
                        note_refusal(state, message.id or "", self._record)
            if message.model == SYNTHETIC and not relayed and (at := milliseconds(time)):
                hit = limit_hit(self._record, state.session, at)
                self.findings.limit_hits += [hit] if hit else []
            if line.request_session_id or line.forked_from:
                self._note_copy(line, time)
            request, line.request_ref = line.request_ref, None
            is_awaited = state.requested_shapes or state.next_shapes or state.next_snapshots
            if is_awaited and message.model != SYNTHETIC:
                self._prefix(agent, request, time)
            self._responses.add(line, message, self._number, time, agent, relayed)
        elif line.type == "user":
            note_prompt(state, line, message, agent)
            unsent = state.unsent.setdefault(agent, [])
            for call, block in add_inputs(line, message, state.calls, unsent):
                if call.git:
                    self._commits(line, call, block, time)
                else:
                    self._requests_of_tool(call, block, agent, time)

    def _commits(
        self, line: wire.Line, call: Call, block: wire.Block, time: datetime | None
    ) -> None:
        state = self._state
        moment, branch = milliseconds(time or state.last_time) or 0, line.git_branch or ""
        at = records.Commit(state.session, moment, "", line.cwd or state.cwd, branch)
        found = commits_in(
            memoryview(block.content), MAY_COMMIT if block.is_error else call.git, at
        )
        result = decode_as(wire.ShellLine, self._record).tool_use_result
        if told := result and result.git_operation and result.git_operation.commit:
            found = with_named(found, at, told.sha or "", told.kind == "amended")
        self.findings.commits += found

    def _requests_of_tool(
        self, call: Call, block: wire.Block, agent: str, time: datetime | None
    ) -> None:
        """A search's request is in no transcript, and a subagent's file may be gone."""
        state, worker, reason = self._state, agent, records.WEB_SEARCH
        if call.tool != SEARCH_TOOL:
            # A subagent's own lines have no `toolUseResult`, so there only the text names an id.
            result, named = self._links().tool_use_result, _AGENT_IN_RESULT.findall(block.content)
            in_text = named[-1].decode() if named and not result and call.tool != "Skill" else ""
            worker, reason = (result and result.agent_id) or in_text, records.SUBAGENT
            self._note_agent(worker, call.agent_type)
        if not block.is_error and (worker or reason == records.WEB_SEARCH):
            after, call_id = state.latest.get(agent, ""), block.tool_use_id or ""
            # A redacted dump keeps a key that is made of a response's and a number.
            key = worker if reason == records.SUBAGENT else f"{after}#{crc32(call_id.encode())}"
            self.findings.omissions.append(
                records.Omission(
                    state.session, key, milliseconds(time), reason, after, worker, call.agent_type
                )
            )

    def _prefix(self, agent: str, request: str | None, time: datetime | None) -> None:
        state = self._state
        listed, changes = prefix.note_response(state, agent, request, agent not in state.latest)
        self._add_listing(state.session, agent, listed)
        if moment := milliseconds(time):
            self.findings.prefix_changes += [
                records.PrefixChange(state.session, agent, moment, *one) for one in changes
            ]

    def _note_copy(self, line: wire.Line, time: datetime | None) -> None:
        session, parent = self._state.session, copied_from(line)
        if parent and parent != session:
            self.findings.forks.append(records.Fork(session, milliseconds(time) or 0, parent))

    def _other(self, line: wire.Line, time: datetime | None) -> str | None:
        match line.type:
            case "progress":
                self._progress(line, time)
            case "attachment":
                self._attachment(line, time)
            case prefix.SHAPE:
                agent = line.agent_id or self._file_agent
                prefix.note_shape(self._state, agent, line.shape_hash or "", self._record)
            case prefix.REQUEST:
                prefix.note_request(self._state, line.agent_id or self._file_agent, line)
            case "system":
                self._system(line)
            case "custom-title" | "ai-title" | "summary":
                self._titles(line, decode_as(wire.Titles, self._record))
            case "pr-link":
                self._pull_request(line, decode_as(wire.PullRequestLink, self._record))
            case "worktree-state":
                self._worktree(line, decode_as(wire.WorktreeState, self._record))
            case "cost-state":
                return self._counter(line, decode_as(wire.CostState, self._record))
        return None

    def _links(self) -> wire.Links:
        return decode_as(wire.Links, self._record)

    def _session(self, line: wire.Line) -> str:
        return line.session_id or self._state.session or files.session_of(self._path)

    def _enter_session(self, line: wire.Line, time: datetime | None) -> None:
        state = self._state
        if (session := self._session(line)) != state.session:
            state.session = session
            started = milliseconds(time) or NEVER
            self.findings.sessions.append(records.Session(session, started, line.cwd or ""))
            self.findings.commits.append(records.Commit(session))
        self._title(line, _SUMMARY_TITLE, state.summaries.pop(line.uuid or "", None))

    def _agent(self, line: wire.Line) -> str:
        agent = line.agent_id or self._file_agent
        if agent or not line.is_sidechain:
            return agent
        # Client 1.0 interleaves subagents in the main file, linked only by `parentUuid`.
        state = self._state
        agent = state.sidechains.get(self._links().parent_uuid or "", "")
        if not agent:
            agent = line.uuid or _UNNAMED_AGENT
            waiting = {call.agent_type for call in state.calls.values() if call.agent_type}
            if len(waiting) == 1:
                self._note_agent(agent, waiting.pop())
        if line.uuid:
            remember(state.sidechains, line.uuid, agent)
        return agent

    def _note_agent(self, agent: str, agent_type: str) -> None:
        if agent != MAIN_THREAD and agent_type:
            self.findings.agents.append(records.Agent(self._state.session, agent, agent_type))

    def _progress(self, line: wire.Line, time: datetime | None) -> None:
        """A subagent's line, relayed inside its parent's file: often the only record left."""
        if not line.data or not isinstance(inner := line.data.message, wire.Line):
            return
        self._enter_session(line, time)
        launch = line.parent_tool_use_id or ""
        agent = line.data.agent_id or launch or _UNNAMED_AGENT
        if call := self._state.calls.get(launch):
            self._note_agent(agent, call.agent_type)
        inner.cwd, inner.git_branch, inner.version = line.cwd, line.git_branch, line.version
        inner.request_session_id, inner.forked_from = line.request_session_id, line.forked_from
        self._converse(inner, agent, usable(inner.timestamp) or time, True)

    def _attachment(self, line: wire.Line, time: datetime | None) -> None:
        attachment, state = line.attachment, self._state
        if attachment is None:
            return
        agent = self._agent(line)
        self._listing(line, agent, attachment.type or "")
        if attachment.type == prefix.SNAPSHOT:
            tools = prefix.note_snapshot(state, agent, self._record)
            self._add_listing(self._session(line), agent, tools)
        if sent := attachment.sent:
            state.sent_model = sent.model or ""
            state.sent_effort = (sent.output_config.effort or "") if sent.output_config else ""
        if came := attachment.came:
            self._enter_session(line, time)
            line.request_id, line.effort = came.request_id, state.sent_effort
            message = wire.Message(
                state.sent_model, came.request_id, stop_reason=came.stop_reason, usage=came.usage
            )
            kind = COMPACTION if attachment.source in (None, "compact") else attachment.source
            self._responses.add(line, message, self._number, time, agent, False, kind or "")
        elif line.rendered:
            added = records.Input("attachment", len(line.rendered), attachment.type or "")
            state.unsent.setdefault(agent, []).append(added)

    def _listing(self, line: wire.Line, agent: str, kind: str) -> None:
        """What is listed after a thread's first response is no part of its start-up load."""
        if agent not in self._state.latest:
            self._add_listing(self._session(line), agent, listings.listed_in(kind, self._record))

    def _add_listing(self, session: str, agent: str, listed: str) -> None:
        if listed:
            self.findings.listings.append(records.Listing(session, agent, self._number, listed))

    def _system(self, line: wire.Line) -> None:
        agent = self._agent(line)  # for every system line, as it may be a link in a sidechain
        if line.subtype != "compact_boundary":
            return
        about = decode_as(wire.System, self._record).compact_metadata or wire.CompactMetadata()
        session, time = self._session(line), milliseconds(self._state.last_time)
        self.findings.compactions.append(
            records.Compaction(
                session,
                line.uuid or f"{session}/{time}/{self._number}",
                self._number,
                agent,
                time,
                about.trigger or "",
                about.pre_tokens,
                about.post_tokens,
            )
        )

    def _counter(self, line: wire.Line, cost: wire.CostState) -> str | None:
        if cost.total_cost_usd is None:
            return "a cost counter without a usable totalCostUSD"
        self.findings.counters.append(
            records.Counter(
                self._session(line),
                f"{cost.start_time}/{self._number}/{cost.total_cost_usd}",
                self._number,
                cost.start_time,
                milliseconds(self._state.last_time),
                self._state.last_response,
                cost.total_cost_usd,
                cost.total_api_duration,
                cost.total_duration,
                cost.total_lines_added,
                cost.total_lines_removed,
                bool(cost.has_unknown_model_cost),
                msgspec.json.encode(cost.model_usage or {}).decode(),
            )
        )
        return None

    def _pull_request(self, line: wire.Line, link: wire.PullRequestLink) -> None:
        state = self._state
        repository, number = pull_request_at(link.pr_url or "") or ("", 0)
        repository = repo_name(link.pr_repository or "") or repository
        if number := link.pr_number or number:
            self.findings.pull_requests.append(
                records.PullRequest(
                    self._session(line),
                    repository,
                    number,
                    milliseconds(state.last_time),
                    line.cwd or state.cwd,
                    line.git_branch or state.branch,
                )
            )

    def _worktree(self, line: wire.Line, now: wire.WorktreeState) -> None:
        if (tree := now.worktree_session) and tree.worktree_path and tree.original_cwd:
            self.findings.worktrees.append(
                records.Worktree(self._session(line), tree.worktree_path, tree.original_cwd)
            )

    def _titles(self, line: wire.Line, titles: wire.Titles) -> None:
        self._title(line, _CUSTOM_TITLE, titles.custom_title)
        self._title(line, _AI_TITLE, titles.ai_title)
        if titles.summary and titles.leaf_uuid:
            # A summary names only a line, often one of another file's session.
            remember(self._state.summaries, titles.leaf_uuid, titles.summary[:MAX_TITLE])

    def _title(self, line: wire.Line, rank: int, title: str | None) -> None:
        if title:
            time = milliseconds(self._state.last_time) or 0
            self.findings.titles.append(
                records.Title(self._session(line), rank, time, self._number, title[:MAX_TITLE])
            )
