import pytest

from tokenbook.core.settings import Settings


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("budget_day = $1,500.50", 1500.5),
        ("budget_day = 1 500", 1500),
        ("budget_day = 1_500 USD", 1500),
        ("budget_day = '2,5' # a day", 2.5),
        ("zone_1m_plan_max = 1.500.000", 1_500_000),
        ("context_warning = 1%", 0.01),
        ("budget_day = 5 # was\u2028budget_day = 9", 5),
    ],
)
def test_a_value_as_it_is_typed(line, value):
    settings = Settings(line)
    assert (settings.mistakes, settings[line.split()[0]]) == ([], value)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("budget_day = 1,2.50", "dollars"),
        ("budget_day = 1_5", "dollars"),
        ("tps_window = 0.500", "whole number"),
        ("tps_window = ,500", "whole number"),
        ("context_warning = 1.0", "1% or 100%"),
        ('segments = "git" "cost"', "one pair of quotes"),
        ("budget_day=5".encode("utf-16-le").decode(), "UTF-8"),
    ],
)
def test_a_value_that_could_be_misread_is_a_mistake(line, cause):
    settings = Settings(line)
    [(_, _, what)] = settings.mistakes
    assert settings.given == {} and cause in what
