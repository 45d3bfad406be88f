-- A directory of an agent's logs. Every fact belongs to one.
CREATE TABLE roots (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    path BLOB NOT NULL,
    UNIQUE (source, path)
);

-- Files that are on disk. Nothing but their problems goes when they do.
CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    root INTEGER NOT NULL,
    path BLOB NOT NULL,
    stamp TEXT NOT NULL,
    parser INTEGER NOT NULL,
    skipped INTEGER NOT NULL,
    cursor BLOB NOT NULL,
    UNIQUE (root, path)
);

CREATE TABLE problems (
    file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    line INTEGER NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (file, line)
) WITHOUT ROWID;

-- Values that many responses share are stored once, in the next three tables.
CREATE TABLE tariffs (
    id INTEGER PRIMARY KEY,
    model TEXT NOT NULL,
    speed TEXT NOT NULL,
    geo TEXT NOT NULL,
    UNIQUE (model, speed, geo)
);

CREATE TABLE labels (
    id INTEGER PRIMARY KEY,
    client_version TEXT NOT NULL,
    effort TEXT NOT NULL,
    skill TEXT NOT NULL,
    plugin TEXT NOT NULL,
    mcp_server TEXT NOT NULL,
    mcp_tool TEXT NOT NULL,
    miss_reason TEXT NOT NULL,
    UNIQUE (client_version, effort, skill, plugin, mcp_server, mcp_tool, miss_reason)
);

-- Whose a response is and where it ran, with the evidence, so that a later copy can correct both.
CREATE TABLE threads (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    agent TEXT NOT NULL,
    agent_type TEXT NOT NULL,
    kind TEXT NOT NULL,
    cwd TEXT NOT NULL,
    branch TEXT NOT NULL,
    claim_rank INTEGER NOT NULL,
    claim_file_start INTEGER NOT NULL,
    place_rank INTEGER NOT NULL,
    place_file_start INTEGER NOT NULL,
    place_parser INTEGER NOT NULL
);
CREATE INDEX threads_by_session ON threads (session, agent);

CREATE TABLE responses (
    root INTEGER NOT NULL,
    key TEXT NOT NULL,
    time INTEGER,
    finished INTEGER NOT NULL,
    tariff INTEGER NOT NULL,
    thread INTEGER NOT NULL,
    labels INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    web_searches INTEGER NOT NULL,
    context INTEGER NOT NULL,
    parser INTEGER NOT NULL,
    origin INTEGER NOT NULL,
    line INTEGER NOT NULL,
    inputs TEXT NOT NULL,
    UNIQUE (key, root)
);
-- A day's sums for each tariff come from this index alone, with no sorting.
CREATE INDEX responses_by_time ON responses (
    tariff, root, time,
    finished, input, output, cache_write, cache_read, cache_write_1h, web_searches
);
CREATE INDEX responses_by_thread ON responses (thread, root);

CREATE TABLE sessions (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    started INTEGER NOT NULL,
    cwd TEXT NOT NULL,
    PRIMARY KEY (session, root)
) WITHOUT ROWID;

CREATE TABLE titles (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    rank INTEGER NOT NULL,
    time INTEGER NOT NULL,
    line INTEGER NOT NULL,
    title TEXT NOT NULL,
    PRIMARY KEY (session, root)
) WITHOUT ROWID;

CREATE TABLE agents (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    agent TEXT NOT NULL,
    agent_type TEXT NOT NULL,
    PRIMARY KEY (session, agent, root)
) WITHOUT ROWID;

CREATE TABLE compactions (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    key TEXT NOT NULL,
    line INTEGER NOT NULL,
    agent TEXT NOT NULL,
    time INTEGER,
    cause TEXT NOT NULL,
    tokens_before INTEGER,
    tokens_after INTEGER,
    PRIMARY KEY (session, key, root)
) WITHOUT ROWID;

CREATE TABLE counters (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    key TEXT NOT NULL,
    line INTEGER NOT NULL,
    start_time INTEGER,
    time INTEGER,
    after_response TEXT NOT NULL,
    total_usd REAL NOT NULL,
    api_ms REAL,
    duration_ms REAL,
    lines_added INTEGER,
    lines_removed INTEGER,
    has_unknown_model INTEGER NOT NULL,
    models TEXT NOT NULL,
    PRIMARY KEY (session, key, root)
);

-- What the user removed, as bare ids, so that reading a file again does not bring it back.
CREATE TABLE forgotten_responses (
    root INTEGER NOT NULL,
    key TEXT NOT NULL,
    PRIMARY KEY (root, key)
) WITHOUT ROWID;

CREATE TABLE forgotten_sessions (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    until INTEGER NOT NULL,
    PRIMARY KEY (root, session)
) WITHOUT ROWID;
