-- `machine` is empty for this machine's directories, which are the only ones that sync reads.
CREATE TABLE new_roots (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    path BLOB NOT NULL,
    machine TEXT NOT NULL DEFAULT '',
    UNIQUE (source, path, machine)
);
INSERT INTO new_roots (id, source, path) SELECT id, source, path FROM roots;
DROP TABLE roots;
ALTER TABLE new_roots RENAME TO roots;

-- These two only save work: see overlap.py.
CREATE TABLE settled AS SELECT * FROM responses LIMIT 0;
CREATE UNIQUE INDEX settled_by_key ON settled (key);
CREATE INDEX settled_by_time ON settled (tariff, root, time);
CREATE INDEX settled_by_thread ON settled (thread, root);

CREATE TABLE settled_roots (
    source TEXT PRIMARY KEY,
    roots TEXT NOT NULL,
    until INTEGER NOT NULL
) WITHOUT ROWID;
