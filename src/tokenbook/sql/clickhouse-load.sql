-- ClickHouse: load the Parquet files in the folder where you run `clickhouse client`.
-- A file may be loaded again, and files may be loaded in any order.
INSERT INTO copies FROM INFILE '*.parquet'
SETTINGS
    input_format_parquet_allow_missing_columns = 1,
    optimize_on_insert = 0 -- no file repeats a response, and looking takes most of the time
FORMAT Parquet;
