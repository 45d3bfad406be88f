-- ClickHouse: the tables, and the view `responses` to query. It is safe to run again.

-- Each origin's newest row for a response. Several origins may hold one response, so do not add
-- these rows up. There are no partitions by month, because the copies' times may differ.
-- The defaults are for files that were written before those columns existed.
CREATE TABLE IF NOT EXISTS copies
(
    response_id String,
    source LowCardinality(String),
    machine LowCardinality(String),
    time Nullable(DateTime64(3, 'UTC')),
    session String,
    project LowCardinality(Nullable(String)),
    branch LowCardinality(Nullable(String)),
    agent LowCardinality(String),
    model LowCardinality(Nullable(String)),
    speed LowCardinality(Nullable(String)),
    geo LowCardinality(Nullable(String)),
    skill LowCardinality(Nullable(String)),
    plugin LowCardinality(Nullable(String)),
    mcp LowCardinality(Nullable(String)),
    client_version LowCardinality(Nullable(String)),
    input_tokens Int64,
    output_tokens Int64,
    cache_write_tokens Int64,
    cache_read_tokens Int64,
    cache_write_1h_tokens Int64,
    web_searches Int64,
    finished Bool,
    copy_rank Int8,
    cost_usd Nullable(Float64),
    logged_cost_usd Nullable(Float64),
    provider LowCardinality(Nullable(String)),
    person LowCardinality(String) DEFAULT machine,
    `group` LowCardinality(Nullable(String)),
    repo LowCardinality(Nullable(String)),
    pr LowCardinality(Nullable(String)),
    place_rank Int8 DEFAULT 99,
    -- Nothing tells which of two such rows is newer, so only an equal one may replace it.
    origin String DEFAULT hex(cityHash64(toString((
        machine, time, session, input_tokens, output_tokens, cache_write_tokens, cache_read_tokens,
        cache_write_1h_tokens, web_searches, finished, copy_rank, cost_usd
    )))),
    written_at DateTime64(3, 'UTC') DEFAULT 0,
    alias Nullable(String)
)
ENGINE = ReplacingMergeTree(written_at)
ORDER BY (response_id, source, origin);
ALTER TABLE copies ADD COLUMN IF NOT EXISTS alias Nullable(String);

-- One row for each response, by tokenbook's rule for copies. duckdb.sql has the same view.
-- FINAL makes it right before background merges have run.
CREATE OR REPLACE VIEW settling AS
WITH
    copy_rank = 9 OR response_id LIKE '%-hidden%' AS has_other_id, -- an event, or a hidden id
    aliases AS (SELECT alias FROM copies WHERE has_other_id AND alias IS NOT NULL),
    -- Most responses have one origin. Leaving those as they are saves most of the time and memory.
    shared AS
    (
        SELECT cityHash64(response_id) AS id FROM copies GROUP BY id
        HAVING min(cityHash64(origin)) != max(cityHash64(origin))
            OR max(ifNull(alias, '') IN aliases)
    ),
    -- Such a row takes the id of a better copy with its alias.
    named AS
    (
        SELECT
            source, alias,
            argMin(response_id, (copy_rank = 9, response_id LIKE '%-hidden%', response_id)) AS best_id
        FROM copies WHERE alias IN aliases GROUP BY source, alias
    )
SELECT
    response_id, source, time, toMonday(time) AS week, person, machine, session,
    `group` AS group_name, repo, pr, project, branch, agent, model, provider, speed, geo,
    skill, plugin, mcp, client_version,
    input_tokens, output_tokens, cache_write_tokens, cache_read_tokens,
    cache_write_1h_tokens, web_searches, finished, cost_usd, logged_cost_usd
FROM copies FINAL
WHERE cityHash64(response_id) NOT IN shared
UNION ALL
SELECT
    settled_id AS response_id, source, first_time AS time, toMonday(first_time) AS week,
    credited.1 AS person, credited.2 AS machine, credited.3 AS session,
    placed.1 AS group_name, placed.2 AS repo, placed.3 AS pr,
    placed.4 AS project, placed.5 AS branch, placed.6 AS agent,
    tariff.1 AS model, tariff.2 AS provider, tariff.3 AS speed, tariff.4 AS geo,
    labels.1 AS skill, labels.2 AS plugin, labels.3 AS mcp, labels.4 AS client_version,
    counted.1 AS input_tokens, counted.2 AS output_tokens,
    counted.3 AS cache_write_tokens, counted.4 AS cache_read_tokens,
    counted.5 AS cache_write_1h_tokens, counted.6 AS web_searches,
    counted.7 AS finished, counted.8 AS cost_usd, counted.9 AS logged_cost_usd
FROM
(
    WITH
        input_tokens + output_tokens + cache_write_tokens + cache_read_tokens AS tokens,
        -toUnixTimestamp64Milli(written_at) AS age,
        -- A finished copy with counts beats an estimate. Among equal counts, the newest price wins.
        (
            finished AND tokens > 0, tokens, output_tokens, input_tokens, cache_write_tokens,
            cache_write_1h_tokens, web_searches, coalesce(logged_cost_usd, 0), finished,
            cost_usd IS NOT NULL, written_at, coalesce(cost_usd, 0)
        ) AS fullness,
        -- A writer that merged a colleague's dump may know no name for its machine.
        (copy_rank, machine, person = machine, age, person, session) AS claim,
        (place_rank, repo IS NULL, pr IS NULL, copy_rank, machine, age, origin) AS distance
    SELECT
        if(has_other_id AND best_id != '', best_id, response_id) AS settled_id,
        source, min(time) AS first_time,
        argMin((person, machine, session), claim) AS credited,
        argMin((`group`, repo, pr, project, branch, agent), distance) AS placed,
        argMax((model, provider, speed, geo), fullness) AS tariff,
        (max(skill), max(plugin), max(mcp), max(client_version)) AS labels,
        argMax(
            (
                input_tokens, output_tokens, cache_write_tokens, cache_read_tokens,
                cache_write_1h_tokens, web_searches, finished, cost_usd, logged_cost_usd
            ),
            fullness
        ) AS counted
    FROM (SELECT * FROM copies FINAL WHERE cityHash64(response_id) IN shared) AS several
    LEFT JOIN named USING (source, alias)
    GROUP BY settled_id, source
);

-- `settling` is slow, so each load stores its rows, and `responses` only reads them.
CREATE TABLE IF NOT EXISTS generations (generation DateTime64(6, 'UTC'))
ENGINE = MergeTree ORDER BY generation;

CREATE TABLE IF NOT EXISTS settled ENGINE = MergeTree PARTITION BY generation ORDER BY tuple()
EMPTY AS SELECT *, now64(6, 'UTC') AS generation FROM settling;

CREATE OR REPLACE VIEW responses AS
SELECT * EXCEPT generation FROM settled
WHERE generation = (SELECT max(generation) FROM generations);

-- Settle all copies into a new generation of `settled`, which queries see only once it is whole.
-- Of loads that run at the same time, the last to begin this step has seen every file, and wins.
DROP TEMPORARY TABLE IF EXISTS this_generation;
CREATE TEMPORARY TABLE this_generation AS SELECT now64(6, 'UTC') AS generation;
INSERT INTO settled SELECT *, (SELECT generation FROM this_generation) FROM settling;
INSERT INTO generations SELECT generation FROM this_generation;
ALTER TABLE settled DELETE WHERE generation < (SELECT max(generation) FROM generations);
