CREATE TABLE commits (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    time INTEGER NOT NULL,
    sha TEXT NOT NULL,
    cwd TEXT NOT NULL,
    branch TEXT NOT NULL,
    is_amend INTEGER NOT NULL,
    clone BLOB, -- git's folder on this machine; NULL until it was looked for. It is in no dump.
    PRIMARY KEY (session, time, sha, root)
) WITHOUT ROWID;
CREATE INDEX commits_by_clone ON commits (clone, root) WHERE sha != '';

CREATE TABLE outcomes (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    time INTEGER NOT NULL,
    sha TEXT NOT NULL,
    cwd TEXT NOT NULL,
    checked INTEGER NOT NULL,
    whole_sha TEXT NOT NULL,
    outcome TEXT NOT NULL,
    repository TEXT NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (session, time, sha, root)
) WITHOUT ROWID;

-- How each clone was when git was last asked. It only saves work: see outcomes.py.
CREATE TABLE clone_checks (
    clone BLOB PRIMARY KEY,
    stamp TEXT NOT NULL,
    looked BLOB NOT NULL
) WITHOUT ROWID;

CREATE TABLE tags (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    time INTEGER NOT NULL,
    sets TEXT NOT NULL,
    value TEXT NOT NULL,
    agent TEXT NOT NULL,
    cwd TEXT NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER,
    is_undone INTEGER NOT NULL,
    is_typed_here INTEGER NOT NULL DEFAULT 0, -- and not merged. It is in no dump.
    PRIMARY KEY (session, time, sets, agent, since, root)
);

CREATE TRIGGER forget_left_clones AFTER DELETE ON commits
WHEN NOT EXISTS (SELECT 1 FROM commits WHERE clone = OLD.clone AND sha != '') BEGIN
    DELETE FROM clone_checks WHERE clone = OLD.clone;
END;
