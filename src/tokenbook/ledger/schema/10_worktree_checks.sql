-- For each root, the last thread whose directory was looked up in git's files.
CREATE TABLE worktree_checks (
    root INTEGER PRIMARY KEY REFERENCES roots ON DELETE CASCADE,
    last_thread INTEGER NOT NULL
);

-- The number of a deleted thread may be given to a new one.
CREATE TRIGGER check_reused_threads AFTER DELETE ON threads BEGIN
    UPDATE worktree_checks SET last_thread = OLD.id - 1 WHERE last_thread >= OLD.id;
END;
