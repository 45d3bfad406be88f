-- Small files beside the transcripts are read whole; this names their kind.
ALTER TABLE files ADD COLUMN kind TEXT NOT NULL DEFAULT '';

CREATE TABLE samples (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    time INTEGER NOT NULL,
    nth INTEGER NOT NULL,
    context INTEGER NOT NULL,
    input INTEGER,
    output INTEGER,
    cache_write INTEGER,
    cache_read INTEGER,
    cost_usd REAL,
    lines_added INTEGER,
    lines_removed INTEGER,
    model TEXT NOT NULL,
    cwd TEXT NOT NULL,
    window INTEGER,
    api_ms INTEGER,
    PRIMARY KEY (session, time, nth, root)
) WITHOUT ROWID;

CREATE TABLE readings (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    time INTEGER NOT NULL,
    model TEXT NOT NULL,
    cwd TEXT NOT NULL,
    window INTEGER,
    compacts_at INTEGER,
    context INTEGER,
    output INTEGER,
    cost_usd REAL,
    api_ms INTEGER,
    duration_ms INTEGER,
    lines_added INTEGER,
    lines_removed INTEGER,
    cache_warm INTEGER,
    cache_ttl TEXT NOT NULL,
    cache_expires_at INTEGER,
    cache_tokens INTEGER,
    five_hour_percent REAL,
    five_hour_resets_at INTEGER,
    seven_day_percent REAL,
    seven_day_resets_at INTEGER,
    PRIMARY KEY (session, time, root)
) WITHOUT ROWID;
