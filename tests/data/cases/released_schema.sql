CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    root INTEGER NOT NULL,
    path BLOB NOT NULL,
    stamp TEXT NOT NULL,
    parser INTEGER NOT NULL,
    skipped INTEGER NOT NULL,
    cursor BLOB NOT NULL, kind TEXT NOT NULL DEFAULT '',
    UNIQUE (root, path)
);
CREATE TABLE problems (
    file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    line INTEGER NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (file, line)
) WITHOUT ROWID;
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
CREATE INDEX counters_by_run ON counters (start_time, time);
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
CREATE TABLE forks (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    copied_until INTEGER NOT NULL,
    parent TEXT NOT NULL,
    PRIMARY KEY (session, root)
) WITHOUT ROWID;
CREATE TABLE "roots" (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    path BLOB NOT NULL,
    machine TEXT NOT NULL DEFAULT '',
    UNIQUE (source, path, machine)
);
CREATE TABLE settled(
  root INT,
  "key" TEXT,
  time INT,
  finished INT,
  tariff INT,
  thread INT,
  labels INT,
  input INT,
  output INT,
  cache_write INT,
  cache_read INT,
  cache_write_1h INT,
  web_searches INT,
  context INT,
  parser INT,
  origin INT,
  line INT,
  inputs TEXT
);
CREATE UNIQUE INDEX settled_by_key ON settled (key);
CREATE INDEX settled_by_time ON settled (tariff, root, time);
CREATE INDEX settled_by_thread ON settled (thread, root);
CREATE TABLE settled_roots (
    source TEXT PRIMARY KEY,
    roots TEXT NOT NULL,
    until INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX files_by_kind ON files (root, kind, path, stamp, parser);
CREATE INDEX files_with_skips ON files (root, skipped) WHERE skipped > 0;
CREATE INDEX counters_by_time ON counters (root, time, session);
CREATE INDEX readings_by_time ON readings (root, time) WHERE cost_usd IS NOT NULL;
PRAGMA user_version = 7;
PRAGMA application_id = 1414218315;
