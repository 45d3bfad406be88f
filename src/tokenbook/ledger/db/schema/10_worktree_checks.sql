-- For each root, the last thread whose directory was looked up in git's files.
CREATE TABLE worktree_checks (
    root INTEGER PRIMARY KEY REFERENCES roots ON DELETE CASCADE,
    last_thread INTEGER NOT NULL
);

-- The number of a deleted thread may be given to a new one.
CREATE TRIGGER check_reused_threads AFTER DELETE ON threads BEGIN
    UPDATE worktree_checks SET last_thread = OLD.id - 1 WHERE last_thread >= OLD.id;
END;

-- A session may outlive a forget of one of its worktrees, whose path must go with its last thread.
CREATE TRIGGER forget_left_worktrees AFTER DELETE ON threads BEGIN
    DELETE FROM worktrees WHERE session = OLD.session
        AND instr(replace(OLD.cwd, '\', '/') || '/', replace(worktrees.cwd, '\', '/') || '/') = 1
        AND NOT EXISTS (
            SELECT 1 FROM threads WHERE threads.session = OLD.session AND instr(
                replace(threads.cwd, '\', '/') || '/', replace(worktrees.cwd, '\', '/') || '/'
            ) = 1
        );
END;
