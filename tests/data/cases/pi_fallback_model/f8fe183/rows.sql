INSERT INTO roots VALUES (1, 'claude', CAST('{HOME}/.claude' AS BLOB), '', '', 1, NULL, '.claude', '', 0.0, '', 0);
INSERT INTO roots VALUES (2, 'pi', CAST('{HOME}/.pi/agent/sessions' AS BLOB), '', '', 1, NULL, '.pi/agent/sessions', '', 0.0, '', 0);
INSERT INTO tariffs VALUES (1, 'claude-fable-5', '', '', 'anthropic');
INSERT INTO labels VALUES (1, '', '', '', '', '', '', '');
INSERT INTO threads VALUES (1, 'parent-1', '', '', '', '/home/dev/app', '', 0, 1789473600000, 0, 1789473600000, 1);
INSERT INTO responses VALUES (2, 'pi/487331bd9d67f6894f690819', 1789473602000, 1, 1, 1, 1, 10000, 2000, 0, 0, 0, 0, 10000, 1, 1518163968, 3, '', 'msg_1', 'a94deb412a43f9f0d84e2e14', 100000000);
INSERT INTO sessions VALUES (2, 'parent-1', 1789473600000, '/home/dev/app');
