CREATE TABLE forks (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    copied_until INTEGER NOT NULL,
    parent TEXT NOT NULL,
    PRIMARY KEY (session, root)
) WITHOUT ROWID;
