INSERT INTO roots VALUES (1, 'claude', CAST('{HOME}/.claude' AS BLOB), '', '', 1, NULL, '.claude', '', 0.0, '', 0);
INSERT INTO roots VALUES (2, 'cline', CAST('{HOME}/.cline/data' AS BLOB), '', '', 1, NULL, '.cline/data', '', 0.0, '', 0);
INSERT INTO tariffs VALUES (1, 'claude-sonnet-4-5', '', '', 'anthropic');
INSERT INTO labels VALUES (1, '3.0.76', '', '', '', '', '', '');
INSERT INTO threads VALUES (1, 's1', '', '', '', '/home/dev/app', '', 0, 1789473600000, 0, 1789473600000, 1);
INSERT INTO responses VALUES (2, 'cline/1b2396a9f5ed82d1460f23f8', 1789473602000, 1, 1, 1, 1, 101100, 200, 1000, 100000, 0, 0, 202100, 1, 463141850, 2, '', '', 'u1', 0);
INSERT INTO sessions VALUES (2, 's1', 1789473600000, '/home/dev/app');
