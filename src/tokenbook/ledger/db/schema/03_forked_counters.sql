CREATE INDEX counters_by_run ON counters (start_time, time);
