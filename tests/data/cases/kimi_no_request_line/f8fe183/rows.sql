INSERT INTO roots VALUES (1, 'claude', CAST('{HOME}/.claude' AS BLOB), '', '', 1, NULL, '.claude', '', 0.0, '', 0);
INSERT INTO roots VALUES (2, 'kimi', CAST('{HOME}/.kimi-code' AS BLOB), '', '', 1, NULL, '.kimi-code', '', 0.0, '', 0);
INSERT INTO tariffs VALUES (1, '', '', '', '');
INSERT INTO labels VALUES (1, '', '', '', '', '', '', '');
INSERT INTO threads VALUES (1, 'k1', '', '', '', '', '', 0, 4611686018427387904, 0, 4611686018427387904, 1);
INSERT INTO responses VALUES (2, 'kimi/7371609691662885237584f4', 1789473602000, 1, 1, 1, 1, 10000, 1000, 0, 100000, 0, 0, 110000, 1, 3994960939, 1, '', '', '', 0);
