-- ClickHouse: load the Parquet files in the folder where you run `clickhouse client`.
-- A file may be loaded again, and files may be loaded in any order.
INSERT INTO copies FROM INFILE '*.parquet'
SETTINGS
    input_format_parquet_allow_missing_columns = 1,
    optimize_on_insert = 0 -- no file repeats a response, and looking takes most of the time
FORMAT Parquet;

-- Settle all copies into a new generation of `settled`, which queries see only once it is whole.
-- Of loads that run at the same time, the last to begin this step has seen every file, and wins.
DROP TEMPORARY TABLE IF EXISTS this_generation;
CREATE TEMPORARY TABLE this_generation AS SELECT now64(6, 'UTC') AS generation;
INSERT INTO settled SELECT *, (SELECT generation FROM this_generation) FROM settling;
INSERT INTO generations SELECT generation FROM this_generation;
ALTER TABLE settled DELETE WHERE generation < (SELECT max(generation) FROM generations);
