-- A table's UNIQUE constraint cannot be altered, so `tariffs` is made again with the same ids.
CREATE TABLE old_tariffs AS SELECT * FROM tariffs;
DROP TABLE tariffs;
CREATE TABLE tariffs (
    id INTEGER PRIMARY KEY,
    model TEXT NOT NULL,
    speed TEXT NOT NULL,
    geo TEXT NOT NULL,
    provider TEXT NOT NULL DEFAULT '',
    UNIQUE (model, speed, geo, provider)
);
INSERT INTO tariffs (id, model, speed, geo) SELECT id, model, speed, geo FROM old_tariffs;
DROP TABLE old_tariffs;

ALTER TABLE responses ADD COLUMN logged_nanousd INTEGER NOT NULL DEFAULT 0;
ALTER TABLE settled ADD COLUMN logged_nanousd INTEGER NOT NULL DEFAULT 0;
DROP INDEX responses_by_time;
CREATE INDEX responses_by_time ON responses (
    tariff, root, time,
    finished, input, output, cache_write, cache_read, cache_write_1h, web_searches, logged_nanousd
);

CREATE TABLE limit_uses (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    time INTEGER NOT NULL,
    minutes INTEGER NOT NULL,
    percent REAL NOT NULL,
    resets_at INTEGER NOT NULL,
    PRIMARY KEY (session, time, minutes, root)
) WITHOUT ROWID;
