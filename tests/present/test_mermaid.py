import pytest

from tokenbook.present.blocks import Chart
from tokenbook.present.mermaid import mermaid_lines


@pytest.mark.parametrize(
    ("labels", "axis", "series"),
    [
        (["a", "b", "c"], 'x-axis ["a", "b", "c"]', "bar [1, 2, 3]"),
        (["a", "a", "b"], 'x-axis "a to b" 1 --> 3', "line [1, 2, 3]"),
        (
            list("abcdefghijklm"),
            'x-axis "a to m" 1 --> 13',
            "line [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13]",
        ),
    ],
)
def test_amounts_are_bars_only_where_each_has_a_label(labels, axis, series):
    chart = Chart("Cost", labels, list(range(1, len(labels) + 1)), "usd", "#4cb86b", "dollars")
    lines = [line.strip() for line in mermaid_lines(chart)]
    assert (lines[2], lines[4]) == (axis, series)
