ALTER TABLE responses ADD COLUMN request_id TEXT NOT NULL DEFAULT '';
ALTER TABLE responses ADD COLUMN prompt_id TEXT NOT NULL DEFAULT '';
ALTER TABLE settled ADD COLUMN request_id TEXT NOT NULL DEFAULT '';
ALTER TABLE settled ADD COLUMN prompt_id TEXT NOT NULL DEFAULT '';

CREATE TABLE pull_requests (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    repository TEXT NOT NULL,
    number INTEGER NOT NULL,
    time INTEGER,
    cwd TEXT NOT NULL,
    branch TEXT NOT NULL,
    PRIMARY KEY (session, repository, number, root)
) WITHOUT ROWID;

CREATE TABLE worktrees (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    cwd TEXT NOT NULL,
    project TEXT NOT NULL,
    PRIMARY KEY (session, cwd, root)
) WITHOUT ROWID;

-- Keys that an earlier parser gave to responses, kept so that an old dump adds none of them again.
CREATE TABLE old_keys (
    key TEXT PRIMARY KEY,
    new_key TEXT NOT NULL
) WITHOUT ROWID;
