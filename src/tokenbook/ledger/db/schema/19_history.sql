-- Each mark names the `forget` that left it, by its time, so that one can be undone. The marks
-- that were here before have 0, and count as one. See write/tombstones.py.
-- The key's columns come first, or `quick_check` in SQLite 3.40 reports a NULL that is not there.
ALTER TABLE forgotten_responses RENAME TO old_responses;
CREATE TABLE forgotten_responses (
    root INTEGER NOT NULL,
    key TEXT NOT NULL,
    forget INTEGER NOT NULL DEFAULT 0,
    reach INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (root, key, forget)
) WITHOUT ROWID;
INSERT INTO forgotten_responses SELECT root, key, 0, reach FROM old_responses;
DROP TABLE old_responses;
CREATE INDEX forgotten_responses_by_key ON forgotten_responses (key);

ALTER TABLE forgotten_sessions RENAME TO old_sessions;
CREATE TABLE forgotten_sessions (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    forget INTEGER NOT NULL DEFAULT 0,
    until INTEGER NOT NULL,
    reach INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (root, session, forget)
) WITHOUT ROWID;
INSERT INTO forgotten_sessions SELECT root, session, 0, until, reach FROM old_sessions;
DROP TABLE old_sessions;
CREATE INDEX forgotten_sessions_by_session ON forgotten_sessions (session);

-- The forgets that were made here.
CREATE TABLE forgets (
    forget INTEGER PRIMARY KEY,
    names TEXT NOT NULL, -- JSON: hashes of what `forget --undo` may be given to find it
    responses INTEGER NOT NULL
);

CREATE TABLE undone_forgets (
    forget INTEGER PRIMARY KEY,
    travels INTEGER NOT NULL
);

-- A ledger whose backup another has restored as its own. See roots/ownership.py.
CREATE TABLE heirs (
    ledger TEXT PRIMARY KEY,
    heir TEXT NOT NULL
) WITHOUT ROWID;

-- Until a dump has named a ledger, its identity may be one that a disk image gave to many.
ALTER TABLE identity ADD COLUMN is_final INTEGER NOT NULL DEFAULT 0;
UPDATE identity SET is_final = EXISTS (SELECT 1 FROM responses)
    OR EXISTS (SELECT 1 FROM forgotten_responses) OR EXISTS (SELECT 1 FROM forgotten_sessions);

-- Events are placed and forgotten by new rules, so all of them are looked at again.
UPDATE paired SET until = 0;
DELETE FROM merged_files;

-- A hash of each line of a dump that needs no second reading: see MergedLines.
ALTER TABLE merged_files ADD COLUMN lines BLOB NOT NULL DEFAULT x'';
