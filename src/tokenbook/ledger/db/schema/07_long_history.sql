-- So that a report on recent days reads nothing of the older ones.
CREATE INDEX files_by_kind ON files (root, kind, path, stamp, parser);
CREATE INDEX files_with_skips ON files (root, skipped) WHERE skipped > 0;
CREATE INDEX counters_by_time ON counters (root, time, session);
CREATE INDEX readings_by_time ON readings (root, time) WHERE cost_usd IS NOT NULL;
