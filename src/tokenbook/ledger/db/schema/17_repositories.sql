CREATE TABLE checkouts (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    cwd TEXT NOT NULL,
    rank INTEGER NOT NULL,
    repository TEXT NOT NULL,
    PRIMARY KEY (session, cwd, root)
) WITHOUT ROWID;

CREATE TABLE default_branches (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    repository TEXT NOT NULL,
    branch TEXT NOT NULL,
    PRIMARY KEY (session, repository, branch, root)
) WITHOUT ROWID;

-- The next sync looks up every folder again, also those of sessions whose logs are gone.
DELETE FROM worktree_checks;

-- So it does when a directory turns out to be the user's own, or to have moved.
CREATE TRIGGER check_own_roots AFTER UPDATE OF is_own, family ON roots
WHEN (OLD.is_own, OLD.family) IS NOT (NEW.is_own, NEW.family) BEGIN
    DELETE FROM worktree_checks WHERE root = NEW.id;
END;

-- A session may outlive a forget of one of its folders, whose names must go with its last thread.
CREATE TRIGGER forget_left_checkouts AFTER DELETE ON threads
WHEN NOT EXISTS (SELECT 1 FROM threads WHERE session = OLD.session AND cwd = OLD.cwd) BEGIN
    DELETE FROM checkouts WHERE session = OLD.session AND cwd = OLD.cwd;
    DELETE FROM pull_requests WHERE session = OLD.session AND cwd = OLD.cwd;
    DELETE FROM default_branches WHERE session = OLD.session AND repository NOT IN (
        SELECT repository FROM checkouts WHERE session = OLD.session
    );
END;
