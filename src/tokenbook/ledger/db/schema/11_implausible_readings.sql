-- Status lines stored whatever they were told. The bounds are those of core/pace.py.
UPDATE readings SET five_hour_percent = NULL WHERE five_hour_percent NOT BETWEEN 0 AND 200;
UPDATE readings SET seven_day_percent = NULL WHERE seven_day_percent NOT BETWEEN 0 AND 200;
UPDATE readings SET five_hour_resets_at = NULL
WHERE five_hour_resets_at NOT BETWEEN 1600000000 AND time / 1000 + (5 + 2) * 3600;
UPDATE readings SET seven_day_resets_at = NULL
WHERE seven_day_resets_at NOT BETWEEN 1600000000 AND time / 1000 + (7 * 24 + 2) * 3600;
UPDATE readings SET cost_usd = NULL WHERE cost_usd >= 1000000;
UPDATE samples SET cost_usd = NULL WHERE cost_usd >= 1000000;
