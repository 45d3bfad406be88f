ALTER TABLE limit_uses ADD COLUMN account TEXT NOT NULL DEFAULT '';

CREATE TABLE limit_hits (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    time INTEGER NOT NULL,
    limit_name TEXT NOT NULL,
    resets_at INTEGER,
    PRIMARY KEY (session, time, root)
) WITHOUT ROWID;
