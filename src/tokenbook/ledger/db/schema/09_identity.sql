-- One row, which identity.py keeps.
CREATE TABLE identity (
    ledger TEXT NOT NULL,
    inode TEXT NOT NULL,
    host TEXT NOT NULL
);
INSERT INTO identity VALUES (lower(hex(randomblob(16))), '', '');

CREATE TABLE new_roots (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    path BLOB NOT NULL,
    machine TEXT NOT NULL DEFAULT '',
    -- The ledger that read a merged directory. Empty for this one, and for a dump of format 1.
    ledger TEXT NOT NULL DEFAULT '',
    -- The rest is about this machine's directories: see moves.py.
    is_own INTEGER DEFAULT 0, -- it has been a default directory; NULL if that was not recorded
    family INTEGER, -- shared by the places that one directory has had
    usual_place TEXT NOT NULL DEFAULT '',
    inode TEXT NOT NULL DEFAULT '',
    modified REAL NOT NULL DEFAULT 0,
    UNIQUE (source, path, machine, ledger)
);
INSERT INTO new_roots (id, source, path, machine, is_own)
SELECT id, source, path, machine, CASE WHEN machine != '' THEN 0 END FROM roots;
DROP TABLE roots;
ALTER TABLE new_roots RENAME TO roots;

-- How far a forget holds: see forgotten.py.
ALTER TABLE forgotten_responses ADD COLUMN reach INTEGER NOT NULL DEFAULT 0;
ALTER TABLE forgotten_sessions ADD COLUMN reach INTEGER NOT NULL DEFAULT 0;
CREATE INDEX forgotten_responses_by_key ON forgotten_responses (key);
