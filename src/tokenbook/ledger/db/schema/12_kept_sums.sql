-- These tables only save work, and may be emptied together at any time: see kept.py.

-- What the rest was worked out for: some roots, with a time zone or with prices.
CREATE TABLE kept_bases (
    id INTEGER PRIMARY KEY,
    is_for_gaps INTEGER NOT NULL,
    name TEXT NOT NULL UNIQUE
);

-- The sums of all responses from `since` up to `until`. The rows of one basis never overlap.
CREATE TABLE kept_sums (
    basis INTEGER NOT NULL,
    until INTEGER NOT NULL,
    since INTEGER NOT NULL,
    sums BLOB NOT NULL,
    PRIMARY KEY (basis, until)
) WITHOUT ROWID;

-- What each run of the client's counter shows beyond the responses.
CREATE TABLE kept_gaps (
    basis INTEGER NOT NULL,
    session TEXT NOT NULL,
    run INTEGER NOT NULL,
    time INTEGER NOT NULL,
    gap REAL,
    guess REAL,
    PRIMARY KEY (basis, session, run)
) WITHOUT ROWID;

-- The sessions whose gaps must be worked out again.
CREATE TABLE changed_sessions (
    basis INTEGER NOT NULL,
    session TEXT NOT NULL,
    PRIMARY KEY (basis, session)
) WITHOUT ROWID;

-- For a session that is growing, the work on its counter and its responses up to and at `until`.
CREATE TABLE kept_pasts (
    session TEXT NOT NULL,
    basis INTEGER NOT NULL,
    until INTEGER NOT NULL,
    past BLOB NOT NULL,
    PRIMARY KEY (session, basis)
) WITHOUT ROWID;
