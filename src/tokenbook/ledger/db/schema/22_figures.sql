-- One store for every result that saves work takes the place of five tables and their triggers.
DROP TRIGGER IF EXISTS kept_before_insert_on_responses;
DROP TRIGGER IF EXISTS kept_after_update_on_responses;
DROP TRIGGER IF EXISTS kept_after_delete_on_responses;
DROP TRIGGER IF EXISTS kept_after_update_of_start_time_on_counters;
DROP TRIGGER IF EXISTS kept_instead_of_insert_on_readings;
DROP TRIGGER IF EXISTS kept_after_insert_on_counters;
DROP TRIGGER IF EXISTS kept_after_update_on_counters;
DROP TRIGGER IF EXISTS kept_after_insert_on_forks;
DROP TRIGGER IF EXISTS kept_after_update_on_forks;
DROP TRIGGER IF EXISTS kept_after_insert_on_sessions;
DROP TRIGGER IF EXISTS kept_after_update_on_sessions;
DROP TABLE kept_bases;
DROP TABLE kept_sums;
DROP TABLE kept_gaps;
DROP TABLE kept_pasts;
DROP TABLE changed_sessions;

-- The next three tables may be emptied together at any time: see ledger/read/results.py.
CREATE TABLE result_sets (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL, -- what was worked out, and for which roots
    terms TEXT NOT NULL, -- a digest of all else that it depends on
    schema INTEGER NOT NULL, -- SQLite's `schema_version` when the triggers were last made
    saved INTEGER NOT NULL UNIQUE, -- rises with every save of any set
    UNIQUE (name, terms)
);

CREATE TABLE results (
    result_set INTEGER NOT NULL,
    session TEXT, -- NULL if it is about all responses from `since` up to `until`
    since INTEGER NOT NULL,
    until INTEGER NOT NULL,
    relatives TEXT, -- JSON: the other sessions that it depends on
    value BLOB NOT NULL
);
CREATE INDEX results_by_session ON results (result_set, session);
CREATE INDEX results_by_time ON results (result_set, until);
CREATE INDEX results_with_relatives ON results (result_set, session, relatives)
WHERE relatives IS NOT NULL;

CREATE TABLE changes (
    part PRIMARY KEY, -- a session's id, or the number of a quarter of an hour
    after INTEGER NOT NULL -- the highest `saved` when it last changed
) WITHOUT ROWID;
CREATE INDEX changes_by_age ON changes (after);

ALTER TABLE responses ADD COLUMN thinking INTEGER NOT NULL DEFAULT 0;
ALTER TABLE settled ADD COLUMN thinking INTEGER NOT NULL DEFAULT 0;

CREATE TABLE omissions (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    key TEXT NOT NULL,
    time INTEGER,
    reason TEXT NOT NULL,
    after_response TEXT NOT NULL,
    agent TEXT NOT NULL,
    agent_type TEXT NOT NULL,
    PRIMARY KEY (session, key, root)
) WITHOUT ROWID;

CREATE TABLE prefix_changes (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    agent TEXT NOT NULL,
    time INTEGER NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    how TEXT NOT NULL,
    PRIMARY KEY (session, agent, time, kind, name, root)
) WITHOUT ROWID;

-- `uses` gains a column in its key.
CREATE TABLE old_uses AS SELECT * FROM uses;
DROP TABLE uses;
CREATE TABLE uses (
    session TEXT NOT NULL,
    skill TEXT NOT NULL,
    mcp_server TEXT NOT NULL,
    tool TEXT NOT NULL DEFAULT '',
    root INTEGER NOT NULL,
    PRIMARY KEY (session, skill, mcp_server, tool, root)
) WITHOUT ROWID;
INSERT INTO uses SELECT session, skill, mcp_server, '', root FROM old_uses;
DROP TABLE old_uses;

CREATE INDEX threads_by_agent ON threads (agent) WHERE agent != '';

-- When each session was last counted is now a stored result.
DROP INDEX readings_by_time;
