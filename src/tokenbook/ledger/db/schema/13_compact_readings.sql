-- Most of a reading is text that the one before it had too, so that is stored once. `readings`
-- becomes a view with the same columns, which takes INSERT and DELETE.
CREATE TABLE reading_sessions (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL UNIQUE
);

CREATE TABLE reading_settings (
    id INTEGER PRIMARY KEY,
    model TEXT NOT NULL,
    cwd TEXT NOT NULL,
    window INTEGER,
    compacts_at INTEGER,
    cache_ttl TEXT NOT NULL
);
CREATE INDEX reading_settings_by_value
ON reading_settings (cwd, model, window, compacts_at, cache_ttl);

CREATE TABLE reading_figures (
    session_id INTEGER NOT NULL,
    time INTEGER NOT NULL,
    root INTEGER NOT NULL,
    setting INTEGER NOT NULL,
    context INTEGER,
    output INTEGER,
    cost_usd REAL,
    api_ms INTEGER,
    duration_ms INTEGER,
    lines_added INTEGER,
    lines_removed INTEGER,
    cache_warm INTEGER,
    cache_expires_at INTEGER,
    cache_tokens INTEGER,
    five_hour_percent REAL,
    five_hour_resets_at INTEGER,
    seven_day_percent REAL,
    seven_day_resets_at INTEGER,
    PRIMARY KEY (session_id, time, root)
) WITHOUT ROWID;

ALTER TABLE readings RENAME TO old_readings;

-- Subqueries, unlike a join, cost nothing in a query that does not use their columns.
CREATE VIEW readings AS
SELECT root, session, time,
    (SELECT model FROM reading_settings WHERE id = setting) AS model,
    (SELECT cwd FROM reading_settings WHERE id = setting) AS cwd,
    (SELECT window FROM reading_settings WHERE id = setting) AS window,
    (SELECT compacts_at FROM reading_settings WHERE id = setting) AS compacts_at,
    context, output, cost_usd, api_ms, duration_ms, lines_added, lines_removed, cache_warm,
    (SELECT cache_ttl FROM reading_settings WHERE id = setting) AS cache_ttl,
    cache_expires_at, cache_tokens,
    five_hour_percent, five_hour_resets_at, seven_day_percent, seven_day_resets_at
FROM reading_sessions JOIN reading_figures ON session_id = reading_sessions.id;

-- The first two avoid conflicts, because an outer OR REPLACE would give their rows new ids.
CREATE TRIGGER add_reading INSTEAD OF INSERT ON readings BEGIN
    INSERT INTO reading_sessions (session) SELECT NEW.session
    WHERE NOT EXISTS (SELECT 1 FROM reading_sessions WHERE session = NEW.session);

    INSERT INTO reading_settings (model, cwd, window, compacts_at, cache_ttl)
    SELECT NEW.model, NEW.cwd, NEW.window, NEW.compacts_at, NEW.cache_ttl
    WHERE NOT EXISTS (
        SELECT 1 FROM reading_settings WHERE (cwd, model, window, compacts_at, cache_ttl)
        IS (NEW.cwd, NEW.model, NEW.window, NEW.compacts_at, NEW.cache_ttl)
    );

    INSERT INTO reading_figures VALUES (
        (SELECT id FROM reading_sessions WHERE session = NEW.session), NEW.time, NEW.root,
        (SELECT id FROM reading_settings WHERE (cwd, model, window, compacts_at, cache_ttl)
         IS (NEW.cwd, NEW.model, NEW.window, NEW.compacts_at, NEW.cache_ttl)),
        NEW.context, NEW.output, NEW.cost_usd, NEW.api_ms, NEW.duration_ms,
        NEW.lines_added, NEW.lines_removed, NEW.cache_warm, NEW.cache_expires_at, NEW.cache_tokens,
        NEW.five_hour_percent, NEW.five_hour_resets_at,
        NEW.seven_day_percent, NEW.seven_day_resets_at
    );
END;

CREATE TRIGGER remove_reading INSTEAD OF DELETE ON readings BEGIN
    DELETE FROM reading_figures WHERE time = OLD.time AND root = OLD.root
        AND session_id = (SELECT id FROM reading_sessions WHERE session = OLD.session);
END;

INSERT INTO readings SELECT * FROM old_readings;
DROP TABLE old_readings;
CREATE INDEX readings_by_time ON reading_figures (root, time) WHERE cost_usd IS NOT NULL;
