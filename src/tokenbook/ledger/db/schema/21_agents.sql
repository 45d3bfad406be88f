CREATE TABLE edits (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    key TEXT NOT NULL,
    time INTEGER,
    added INTEGER NOT NULL,
    removed INTEGER NOT NULL,
    PRIMARY KEY (session, key, root)
) WITHOUT ROWID;

CREATE TABLE tallies (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    agent TEXT NOT NULL,
    time INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cost_usd REAL,
    PRIMARY KEY (session, agent, root)
) WITHOUT ROWID;

-- The first parser of Cline took its input to leave Anthropic's cache out, and so counted that
-- twice. sources/migration.py corrects a dump in the same way.
UPDATE responses SET context = input, input = input - cache_write - cache_read, parser = 2
WHERE parser = 1 AND cache_write + cache_read BETWEEN 1 AND input
AND root IN (SELECT id FROM roots WHERE source = 'cline')
AND tariff IN (SELECT id FROM tariffs WHERE provider = 'anthropic');

-- Turns that another agent ran through Claude Code counted under both: see write/repeats.py,
-- which also finds the copies that are sums.
INSERT OR REPLACE INTO old_keys
SELECT key, '' FROM responses AS copy JOIN roots AS own ON own.id = copy.root
WHERE tariff IN (SELECT id FROM tariffs WHERE provider IN ('claude-cli', 'claude-code'))
AND own.source != 'claude' AND EXISTS (
    SELECT 1 FROM responses WHERE tariff IN (SELECT id FROM tariffs)
    AND root IN (
        SELECT id FROM roots WHERE source = 'claude'
        AND (machine, ledger, is_own IS 0) = (own.machine, own.ledger, own.is_own IS 0)
    )
    AND time BETWEEN copy.time - 600000 AND copy.time + 600000
    AND input + cache_write + cache_read = copy.input + copy.cache_write + copy.cache_read
);
DELETE FROM responses WHERE key IN (SELECT key FROM old_keys WHERE new_key = '')
AND tariff IN (SELECT id FROM tariffs WHERE provider IN ('claude-cli', 'claude-code'));

DELETE FROM settled WHERE EXISTS (SELECT 1 FROM tariffs WHERE provider != '');
DELETE FROM settled_roots WHERE EXISTS (SELECT 1 FROM tariffs WHERE provider != '');
