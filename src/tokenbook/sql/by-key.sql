-- Usage by {key}. For ClickHouse and DuckDB.
-- cost_usd is the list price of the priced responses alone, and null if there are none.
SELECT
    {key},
    count(*) AS responses,
    sum(r.input_tokens) AS input_tokens,
    sum(r.output_tokens) AS output_tokens,
    sum(r.cache_write_tokens) AS cache_write_tokens,
    sum(r.cache_read_tokens) AS cache_read_tokens,
    round(sum(r.cost_usd), 6) AS cost_usd,
    count(CASE WHEN r.cost_usd IS NULL THEN 1 END) AS unpriced_responses,
    count(CASE WHEN NOT r.finished THEN 1 END) AS unfinished_responses
FROM responses AS r
GROUP BY {key}
ORDER BY {order};
