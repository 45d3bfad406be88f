"""How often each tool was called, and which skills and MCP servers were used, in all history."""

from collections import Counter
from collections.abc import Collection

from msgspec import Struct

from tokenbook.ledger.read.parts import PartsReader
from tokenbook.ledger.read.results import Results
from tokenbook.model.records import NEVER, server_of

_Counts = dict[tuple[str, str, str], int]


class Called(Struct, frozen=True):
    """One of its names is given."""

    skill: str
    mcp_server: str
    name: str  # of a tool
    count: int  # of the results that were sent to the model. A skill's is not known


class CallsReader(PartsReader):
    results: Results

    def calls(self) -> list[Called]:
        stored = self.results.by_session("calls", None, _Counts)
        counts: Counter[tuple[str, str, str]] = Counter()
        for of_session in stored.of_all(self._calls_by_session):
            counts.update(of_session)
        return [Called(*names, count) for names, count in sorted(counts.items())]

    def _calls_by_session(self, among: Collection[str] | None) -> dict[str, tuple[_Counts, int]]:
        if among is None:
            query = "SELECT session FROM threads UNION SELECT session FROM uses"
            among = [session for (session,) in self._db.execute(query)]
        return {one: (counts, NEVER) for one in among if (counts := self._calls_in(one))}

    def _calls_in(self, session: str) -> _Counts:
        """Responses tell of logs that are gone, and `uses` of calls that no request followed."""
        counts: Counter[tuple[str, str, str]] = Counter()
        query = (
            f"SELECT skill, mcp_server, tool FROM uses WHERE session = ? AND {self._among_roots}"
        )
        used = self._db.execute(query, (session,)).fetchall()
        for part in self._joined:
            own = f"FROM threads CROSS JOIN {part} AND thread = threads.id AND session = ?"
            used += self._db.execute(
                f"SELECT skill, mcp_server, '' FROM labels WHERE id IN (SELECT labels {own})",
                (session,),
            )
            for tool, count in self._db.execute(
                "SELECT json_extract(value, '$[2]'), count(*)"
                f" FROM (SELECT inputs {own} AND instr(inputs, 'tool_result')), json_each(inputs)"
                " WHERE json_extract(value, '$[0]') = 'tool_result' GROUP BY 1",
                (session,),
            ):
                server = server_of(tool or "")
                counts["", server, "" if server else tool or ""] += count
        for skill, server, tool in used:
            for names in ((skill, "", ""), ("", server, ""), ("", "", tool)):
                counts[names] = counts[names] or 1
        del counts["", "", ""]
        return dict(counts)
