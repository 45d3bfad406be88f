INSERT INTO roots VALUES (1, 'claude', CAST('{HOME}/.claude' AS BLOB), '', '', 1, NULL, '.claude', '', 0.0, '', 0);
INSERT INTO roots VALUES (2, 'copilot', CAST('{HOME}/.copilot' AS BLOB), '', '', 1, NULL, '.copilot', '', 0.0, '', 0);
INSERT INTO tariffs VALUES (1, 'gpt-5.6-luna', '', '', '');
INSERT INTO labels VALUES (1, '', '', '', '', '', '', '');
INSERT INTO threads VALUES (1, 'c1', '', '', '', '/home/dev/app', '', 1, 1789473600000, 1, 1789473600000, 2);
INSERT INTO responses VALUES (2, 'copilot/85bc16bc5b1885b4b2c44761', 1789473605000, 1, 1, 1, 1, 250000, 1000, 0, 0, 0, 0, 250000, 2, 3180050326, 1, '', '', '', 0);
INSERT INTO sessions VALUES (2, 'c1', 1789473600000, '/home/dev/app');
