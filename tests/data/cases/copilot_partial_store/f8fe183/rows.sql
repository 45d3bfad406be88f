INSERT INTO roots VALUES (1, 'claude', CAST('{HOME}/.claude' AS BLOB), '', '', 1, NULL, '.claude', '', 0.0, '', 0);
INSERT INTO roots VALUES (2, 'copilot', CAST('{HOME}/.copilot' AS BLOB), '', '', 1, NULL, '.copilot', '', 0.0, '', 0);
INSERT INTO tariffs VALUES (1, 'gpt-5-mini', '', '', '');
INSERT INTO labels VALUES (1, '', '', '', '', '', '', '');
INSERT INTO threads VALUES (1, 'c1', '', '', '', '/home/dev/app', '', 1, 1789473600000, 1, 1789473600000, 2);
INSERT INTO responses VALUES (2, 'copilot/33c098bba9a9fdeb908fd5b3', 1789563610000, 1, 1, 1, 1, 10000, 100, 0, 0, 0, 0, 10000, 2, 3180050326, 1, '', '', '', 0);
INSERT INTO sessions VALUES (2, 'c1', 1789473600000, '/home/dev/app');
