-- DuckDB: the view `responses`, which reads the Parquet files in the current folder.

-- Each origin's newest row for a response. Several origins may hold one response, so do not add
-- these rows up.
CREATE OR REPLACE VIEW copies AS
SELECT * REPLACE (
    coalesce(person, machine) AS person,
    coalesce(place_rank, 99) AS place_rank,
    coalesce(written_at, to_timestamp(0)) AS written_at
)
FROM (
    SELECT * FROM read_parquet('*.parquet', union_by_name = true)
    UNION ALL BY NAME
    -- Every file may have been written before these columns existed.
    SELECT
        NULL::DOUBLE AS logged_cost_usd, NULL::TEXT AS provider, NULL::TEXT AS person,
        NULL::TEXT AS "group", NULL::TEXT AS repo, NULL::TEXT AS pr, NULL::BIGINT AS place_rank,
        NULL::TEXT AS origin, NULL::TIMESTAMPTZ AS written_at, NULL::TEXT AS alias
    WHERE false
)
QUALIFY rank() OVER (PARTITION BY response_id, source, origin ORDER BY written_at DESC) = 1;

-- One row for each response, by tokenbook's rule for copies. clickhouse.sql has the same view.
CREATE OR REPLACE VIEW responses AS
-- A telemetry event (copy_rank 9) and a hidden id take the id of a better copy with their alias.
WITH named AS (
    SELECT
        source, alias,
        arg_min(response_id, (copy_rank = 9, response_id LIKE '%-hidden%', response_id)) AS best_id
    FROM copies
    WHERE alias IN (SELECT alias FROM copies WHERE copy_rank = 9 OR response_id LIKE '%-hidden%')
    GROUP BY source, alias
),
ranked AS (
    SELECT
        copies.* REPLACE (
            CASE WHEN copy_rank = 9 OR response_id LIKE '%-hidden%'
                THEN coalesce(best_id, response_id) ELSE response_id END AS response_id
        ),
        input_tokens + output_tokens + cache_write_tokens + cache_read_tokens AS tokens,
        -epoch_ms(written_at) AS age,
        -- A finished copy with counts beats an estimate. Among equal counts, the newest price wins.
        (
            finished AND tokens > 0, tokens, output_tokens, input_tokens, cache_write_tokens,
            cache_write_1h_tokens, web_searches, coalesce(logged_cost_usd, 0), finished,
            cost_usd IS NOT NULL, written_at, coalesce(cost_usd, 0)
        ) AS fullness,
        -- A writer that merged a colleague's dump may know no name for its machine.
        (copy_rank, machine, person = machine, age, person, session) AS claim,
        (place_rank, repo IS NULL, pr IS NULL, copy_rank, machine, age, origin) AS distance
    FROM copies LEFT JOIN named USING (source, alias)
),
settled AS (
    SELECT
        response_id, source, min(time) AS time,
        arg_min(struct_pack(person, machine, session), claim) AS credited,
        arg_min(
            struct_pack(group_name := "group", repo, pr, project, branch, agent), distance
        ) AS placed,
        arg_max(struct_pack(model, provider, speed, geo), fullness) AS tariff,
        max(skill) AS skill, max(plugin) AS plugin, max(mcp) AS mcp,
        max(client_version) AS client_version,
        arg_max(
            struct_pack(
                input_tokens, output_tokens, cache_write_tokens, cache_read_tokens,
                cache_write_1h_tokens, web_searches, finished, cost_usd, logged_cost_usd
            ),
            fullness
        ) AS counted
    FROM ranked
    GROUP BY response_id, source
)
SELECT
    response_id, source, time, date_trunc('week', time AT TIME ZONE 'UTC')::DATE AS week,
    credited.*, placed.*, tariff.*, skill, plugin, mcp, client_version, counted.*
FROM settled;
