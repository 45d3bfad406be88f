-- What the client's telemetry said that each request cost. Its counts are in `responses`.
CREATE TABLE charges (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    request_id TEXT NOT NULL,
    time INTEGER NOT NULL,
    cost_usd REAL,
    PRIMARY KEY (session, request_id, root)
) WITHOUT ROWID;

-- One row: the rowid up to which responses have been paired. See witnesses.py.
CREATE TABLE paired (until INTEGER NOT NULL);
INSERT INTO paired VALUES (0);
