"""Any config.toml gives a bill or a clear error: no traceback, and no number that was not meant."""

from hypothesis import given
from hypothesis import strategies as st

from tests.engine.test_config import CLEAN, dollars
from tests.fuzz.test_typed_files import TOML_VALUES, TYPED_NUMBERS, damaged, meanings

WHOLE = CLEAN + '[[budgets]]\ngroup = "acme"\nusd_per_week = 5\n'
KEYS = [line.partition(" =")[0] for line in WHOLE.splitlines() if " = " in line]


def billed(world, config, *command):
    world.write(dollars(100, cwd=f"{world.home}/clients/acme"))
    world.write_config(config)
    done = world.run(*command, code=None)
    assert done.exit_code == 0 or (done.exit_code == 1 and "config.toml" in done.output)
    assert "\x1b" not in done.output
    return done.exit_code == 0


COMMANDS = st.sampled_from(["monthly", "weekly", "statement"])


@given(damaged(WHOLE), COMMANDS)
def test_a_damaged_file(world, config, command):
    billed(world, config, command)


@given(st.sampled_from(KEYS), TOML_VALUES, COMMANDS)
def test_any_value_for_any_key(world, key, value, command):
    lines = [f"{key} = {value}" if one.startswith(f"{key} =") else one for one in WHOLE.split("\n")]
    billed(world, "\n".join(lines), command)


@given(TYPED_NUMBERS)
def test_a_rate_is_the_number_that_was_typed(world, typed):
    if billed(world, f'currency = "EUR"\n[rates]\nEUR = "{typed}"', "daily"):
        assert round(world.totals()["billed"] / 100, 9) in {round(n, 9) for n in meanings(typed)}
