INSERT INTO roots VALUES (1, 'claude', CAST('{HOME}/.claude' AS BLOB), '', '', 1, NULL, '.claude', '', 0.0, '', 0);
INSERT INTO roots VALUES (2, 'opencode', CAST('{HOME}/.local/share/opencode' AS BLOB), '', '', 1, NULL, '.local/share/opencode', '', 0.0, '', 0);
INSERT INTO tariffs VALUES (1, 'gpt-5', '', '', 'openai');
INSERT INTO labels VALUES (1, '1.1.34', '', '', '', '', '', '');
INSERT INTO threads VALUES (1, 'ses_1', '', '', '', '/home/dev/app', '', 0, 1769256000000, 0, 1769256000000, 1);
INSERT INTO responses VALUES (2, 'opencode/ffa987e7124dc2a7213ecba9', 1769256001000, 1, 1, 1, 1, 1000, 3500, 0, 0, 0, 0, 1000, 1, 4204435310, 1, '', '', 'msg_u', 0);
INSERT INTO sessions VALUES (2, 'ses_1', 1769256000000, '/home/dev/app');
