import pytest

from tokenbook.core import numbers, text
from tokenbook.engine.keys.short_names import short_names


@pytest.mark.parametrize(
    ("count", "shown"),
    [
        (999, "999"),
        (1000, "1.00k"),
        (9996, "10.0k"),
        (999_499, "999k"),
        (999_500, "1.00M"),
        (4_857_851_073, "4.86B"),
    ],
)
def test_compact(count, shown):
    assert numbers.compact(count) == shown


@pytest.mark.parametrize(
    ("name", "width", "shown"),
    [
        ("abcdef", 6, "abcdef"),
        ("abcdefg", 6, "abc…fg"),
        ("日本語日本語", 6, "日…語"),
        ("日本", 1, "…"),
    ],
)
def test_shorten(name, width, shown):
    assert text.shorten(name, width) == shown


def test_projects_get_the_shortest_names_that_differ():
    assert short_names(["/a/app", "/b/app", "/app", "C:\\code\\web", "/"]) == {
        "/a/app": "a/app",
        "/b/app": "b/app",
        "/app": "/app",
        "C:\\code\\web": "web",
        "/": "/",
    }
