"""A made-up agent, which keeps a row for each response in SQLite and updates it in place."""

import msgspec

from tokenbook.model.bounds import Count
from tokenbook.sources.collector import Collector, Conversation, Tokens


class Parser:
    tables = ("usage",)

    def __init__(self, path, position):
        self._collector = Collector("acme", path)
        self.findings = self._collector.findings
        self._revision = int(position or 0)

    def changed(self, db):
        query = "SELECT rowid, revision, id, output FROM usage WHERE revision > ? ORDER BY revision"
        return db.select(query, self._revision)

    def read(self, row):
        number, self._revision, key, output = row
        tokens = Tokens(output=msgspec.convert(output, Count))
        return self._collector.add(Conversation("acme-1"), key, None, number, tokens)

    def position(self):
        return b"%d" % self._revision
