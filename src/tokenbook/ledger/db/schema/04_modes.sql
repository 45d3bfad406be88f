CREATE TABLE mode_changes (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    time INTEGER NOT NULL,
    origin TEXT NOT NULL,
    nth INTEGER NOT NULL,
    mode TEXT NOT NULL,
    previous TEXT,
    PRIMARY KEY (session, time, origin, nth, root)
) WITHOUT ROWID;

CREATE TABLE past_reports (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    time INTEGER NOT NULL,
    turns INTEGER,
    output INTEGER,
    cache_read INTEGER,
    is_line_counted INTEGER NOT NULL,
    is_partial INTEGER NOT NULL,
    by_mode TEXT NOT NULL,
    PRIMARY KEY (session, time, root)
) WITHOUT ROWID;
