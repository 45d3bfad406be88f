"""A change to an agent's settings touches nothing else, and can be taken back exactly."""

import json
import random
import tomllib

import pytest

from tokenbook.agent_settings.document import JSON, JSONC, TOML, Document, value_at

DATA = {"model": "é, }", "env": {"A": "1", "B": "// no"}, "deny": ["x", {"y": [1]}], "none": {}}
COMMENTED = """// mine
{
  "model": "é, }", // why
  /* block, } */
  "env": { "A": "1", "B": "// no" },
  "deny": [
    "x", // first
    {"y": [1]},
  ],
  "none": {} // last
}
"""
LINES = """# mine
model = 'é, }'  # why
note = '''
[env]
A = 2'''
when = 1979-05-27 07:32:00
deny = [
  "x", # first
  { y = [1] },
]
none = {}
tui.theme = "dark"

# about env
[ env ]
A = "1"
"B" = "# no" # last

[[hooks.Stop]]
run = "x"

[servers."a.b".tools]
on = true
"""
TEXTS = [
    (JSON, json.dumps(DATA)),
    (JSON, json.dumps(DATA, separators=(",", ":"))),
    (JSON, json.dumps(DATA, indent=2, ensure_ascii=False) + "\n"),
    (JSON, "\ufeff" + json.dumps(DATA, indent="\t").replace("\n", "\r\n")),
    (JSON, "{}"),
    (JSONC, COMMENTED),
    (JSONC, COMMENTED.replace("\n", "\r\n")),
    (JSONC, "{\n  // nothing yet\n}\n"),
    (TOML, LINES),
    (TOML, "\ufeff" + LINES.replace("\n", "\r\n").rstrip()),
    (TOML, "#:schema x\n[env]\nA = 1\n"),
    (TOML, "env = { A = 1, deep.er = 2 }\n"),
    (TOML, "# only a comment"),
    (TOML, ""),
]
KEYS = [
    ("new",),
    ("model",),
    ("env", "A"),
    ("env", "new key"),
    ("env", "deep", "more"),
    ("none", "new"),
    ("tui", "line"),
    ("servers", "a.b", "on"),
    ("one", "two", "three"),
]
LISTS = [("deny",), ("env", "list"), ("permissions", "deny")]
VALUES = [7, False, 'a "\\ ü\n', ["a", "b"], {"k": {"j": 1}, "l": [2]}]


@pytest.mark.parametrize(("language", "text"), TEXTS, ids=range(len(TEXTS)))
def test_changes_that_are_taken_back_leave_the_same_text(language, text):
    rng = random.Random(1)
    for _ in range(25):
        document, undo = Document(text, language), []
        for keys in rng.sample(KEYS + LISTS, 4):
            depth, was, value = document.depth(keys), document.written(keys), rng.choice(VALUES)
            if keys in LISTS:
                document.append(keys, value)
                assert document.get(keys)[-1] == value
                undo.append((document.discard, keys, value, depth))
            else:
                document.set(keys, value)
                assert document.get(keys) == value
                undo.append((document.set, keys, was) if was else (document.remove, keys, depth))
        assert all(word in document.text for word in ("mine", "why", "last") if word in text)
        if language != JSONC:
            read = json.loads if language == JSON else tomllib.loads
            assert read(document.text.removeprefix("\ufeff")) == document.data
        for step, *arguments in reversed(undo):
            step(*arguments)
        assert document.text == text


@pytest.mark.parametrize(("language", "text"), TEXTS, ids=range(len(TEXTS)))
def test_any_entry_can_be_removed_and_comments_stay(language, text):
    for keys in (("model",), ("env",), ("env", "A"), ("env", "B"), ("none",), ("servers",)):
        document = Document(text, language)
        document.remove(keys)
        document.discard(("deny",), "x")
        assert value_at(document.data, keys) is None and "x" not in document.get(("deny",), [])
        assert all(word in document.text for word in ("why", "first", "last") if word in text)


@pytest.mark.parametrize(
    ("language", "before", "after"),
    [
        (JSON, "", '{\n  "env": {\n    "A": 1\n  }\n}\n'),
        (JSON, '{\n\t"env": {}\n}', '{\n\t"env": {\n\t\t"A": 1\n\t}\n}'),
        (JSONC, '{"env": {\n "x": 0 // why\n}}', '{"env": {\n "x": 0, // why\n "A": 1\n}}'),
        (TOML, "x = 0\n", "x = 0\n\n[env]\nA = 1\n"),
        (TOML, "[env]\nx = 0 # why\n\n[b]\n", "[env]\nx = 0 # why\nA = 1\n\n[b]\n"),
        (TOML, "env.x = 0\n[b]\n", "env.x = 0\nenv.A = 1\n[b]\n"),
    ],
)
def test_a_new_entry_is_laid_out_like_its_neighbours(language, before, after):
    document = Document(before, language)
    document.set(("env", "A"), 1)
    assert document.text == after


@pytest.mark.parametrize(
    ("language", "text", "cause"),
    [
        (JSON, '{"a": 1, "a": 2}', "twice"),
        (JSON, '{"a": 1} // no', "Extra data"),
        (JSONC, '{"a": [,]}', "Expecting value"),
        (JSON, "[]", "not a JSON object"),
        (JSON, '{"env": 3}', "env is not a table"),
        (TOML, "[[env]]\n", "env is not a table"),
        (TOML, "a = ", "Invalid value"),
    ],
)
def test_what_cannot_be_changed_safely_is_refused(language, text, cause):
    with pytest.raises(ValueError, match=cause):
        Document(text, language).set(("env", "A"), 1)
