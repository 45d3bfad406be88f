INSERT INTO roots VALUES (1, 'claude', CAST('{HOME}/.claude' AS BLOB), '', '', 1, NULL, '.claude', '', 0.0, '', 0);
INSERT INTO roots VALUES (2, 'opencode', CAST('{HOME}/.local/share/opencode' AS BLOB), '', '', 1, NULL, '.local/share/opencode', '', 0.0, '', 0);
INSERT INTO tariffs VALUES (1, 'claude-sonnet-4-5', '', '', 'anthropic');
INSERT INTO labels VALUES (1, '1.18.15', '', '', '', '', '', '');
INSERT INTO threads VALUES (1, 'ses_1', '', '', '', '/home/dev/app', '', 0, 1789473600000, 0, 1789473600000, 1);
INSERT INTO responses VALUES (2, 'opencode/c0a6a843c6add501e15d4c37', 1789473601000, 1, 1, 1, 1, 12000, 200, 0, 0, 0, 0, 12000, 1, 1044371614, 1, '', '', 'msg_u', 84000000);
INSERT INTO sessions VALUES (2, 'ses_1', 1789473600000, '/home/dev/app');
