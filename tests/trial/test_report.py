import pytest

from tokenbook.core.errors import TokenbookError
from tokenbook.trial.results import read_results

CLEAN = "task,arm,repeat,output_tokens,cost_usd,passed\n" + "".join(
    f"{task},{arm},{repeat},{int(size * share * 1000)},{size * share},true\n"
    for task, size in (("a", 2.5), ("b", 10.5), ("c", 0.5))
    for arm, share in (("lean", 0.5), ("Baseline", 1))
    for repeat in (1, 2)
)


def report(world, text, *args, code=0):
    (world.home / "r.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return world.run("trial", "report", "r.csv", *args, code=code)


def first(world, text, *args):
    report(world, text)
    return world.json("trial", "report", "r.csv", *args)["comparisons"][0]


EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + EUROPEAN.replace("\n", "\r\n").replace("true", "WAHR"),
        "sep=;\nMy trial\n;;\n" + EUROPEAN.replace("10500", "10.500") + ";;;;;\n\n",
        CLEAN.replace("task,arm", "Task, ARM")
        .replace("cost_usd", "Cost (USD)")
        .replace("10500", '"10,500"'),
        CLEAN.replace(",", "\t").replace("\t1.25", "\t$1.25").replace("true", "1"),
        EUROPEAN.replace("1,25", "1,250"),
        f"```csv\n{CLEAN}# a remark\n```",
    ],
)
def test_results_as_spreadsheets_save_them(world, text):
    one = first(world, text)
    for change in one["metrics"].values():
        assert [change[key] for key in ("change", "low", "high", "verdict")] == [
            -0.5,
            -0.5,
            -0.5,
            "lower",
        ]
    assert (one["arm"], one["pass_rate"], one["cost_per_passed_task_usd"], one["is_saving"]) == (
        "lean",
        1,
        2.25,
        True,
    )


def test_another_baseline(world):
    assert first(world, CLEAN, "--baseline", "LEAN")["metrics"]["cost_usd"]["change"] == 1
    assert "lean, Baseline" in report(world, CLEAN, "--baseline", "x", code=1).stderr


def test_cheaper_by_failing_is_no_saving(world):
    text = CLEAN.replace("5.25,true", "5.25,false").replace("1.25,true", "1.25,false")
    one = first(world, text)
    assert (one["is_saving"], one["cost_per_passed_task_usd"]) == (False, 6.75)
    assert "no saving" in report(world, text).stdout


@pytest.mark.parametrize("form", ["table", "markdown", "html"])
def test_unpaired_and_unknown_tasks_are_named(world, form):
    extra = "<lone>,lean,1,5,1,true\nblank,lean,1,5,,false\nblank,Baseline,1,5,1,true\n"
    text = report(world, CLEAN + extra, "--format", form).stdout
    assert "unknown or 0: blank." in text and "Cost was 50% lower" in text
    assert f"only one arm ran them: {'<lone>' if form == 'table' else '&lt;lone&gt;'}." in text


def test_too_few_tasks_and_the_plot(world):
    assert "●·········│··········" in report(world, CLEAN).stdout
    text = report(world, "".join(CLEAN.splitlines(True)[:9])).stdout
    assert "too few tasks" in text and "About 4 tasks would be enough" in text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("cost_usd", "price"), "columns cost_usd"),
        (CLEAN.replace("1.25", "1,25"), "line 2 has more cells"),
        (CLEAN.replace("1.25", '"1,250"'), "thousands or decimals"),
        (CLEAN.replace("1.25", "-1"), "line 2: cost_usd"),
        (CLEAN.replace("true", "maybe"), "write true or false"),
        (CLEAN + "a,lean,1,1,1,true\n", "twice"),
        (CLEAN.replace("Baseline", "lean2").replace("a,lean,", "a,Lean,"), "letter case"),
        (CLEAN.replace("a,lean,", "a,lean.,"), "full stop"),
        (CLEAN.replace("a,lean,2", "A,lean,2"), "tasks differ only in letter case: a, A"),
        (
            CLEAN.replace("passed", "passed,note").replace("5.25,true", '5.25,true,"x', 1),
            "line 6 has a quote",
        ),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.splitlines()[0], "two arms"),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_what_cannot_be_read_names_its_cause(world, text, cause):
    assert cause in report(world, text, code=1).stderr


def test_an_accent_is_one_name_however_it_is_stored(world):
    one = first(world, CLEAN.replace("lean", "l\u00e9an").replace("\u00e9", "e\u0301", 1))
    assert (one["arm"], one["quality"]["runs"]) == ("l\u00e9an", 6)


def test_a_run_of_unknown_cost_is_counted_aloud(world):
    text = CLEAN.replace("1.25", "", 1)
    assert first(world, text)["unknown_runs"] == {"cost_usd": 1}
    assert "Cost is unknown in 1 run" in report(world, text).stdout


def test_a_cost_that_is_not_fully_known_is_no_saving(world):
    marked = CLEAN.replace("passed", "passed,lower_bounds").replace("true", "true,")
    text = marked.replace("1.25,true,", "1.25,true,cost_usd", 1)
    one = first(world, text)
    assert (one["is_saving"], one["lower_bound_runs"]) == (False, {"cost_usd": 1})
    shown = report(world, text).stdout
    assert "≥$2.25" in shown and "≥$4.50" not in shown and "not yet a saving" in shown
    assert first(world, CLEAN.replace("1.25", "", 1))["is_saving"] is False
    assert first(world, marked.replace("2.5,true,", "2.5,true,cost_usd"))["is_saving"] is True


def cell(world, column, typed, delimiter=","):
    row = {"task": "a", "arm": "b", "repeat": "1", "output_tokens": "1", "cost_usd": "0.5"}
    row |= {"passed": "true", column: f'"{typed}"'}
    text = f"{delimiter.join(row)}\n{delimiter.join(row.values())}\n"
    (world.home / "r.csv").write_text(text, encoding="utf-8")
    return getattr(read_results("r.csv")[0], column)


@pytest.mark.parametrize(
    ("column", "typed", "value"),
    [
        ("cost_usd", "1\u202f234,5 $", 1234.5),
        ("cost_usd", "USD 1’234.5", 1234.5),
        ("cost_usd", "1.234,5", 1234.5),
        ("cost_usd", "０．５", 0.5),
        ("output_tokens", "1 234 567", 1_234_567),
        ("repeat", "2.0", "2"),
        ("task", "#12", "#12"),
        ("status", "ＯＫ.", "ok"),
        ("status", "Success", "ok"),
    ],
)
def test_a_cell_as_it_is_typed(world, column, typed, value):
    assert cell(world, column, typed) == value


@pytest.mark.parametrize(
    ("column", "typed", "cause"),
    [
        *(("cost_usd", typed, "write a number") for typed in ("1 2", "1_2", "1,2.5", "1$2")),
        ("output_tokens", "123.456", "thousands or decimals"),
        ("lower_bounds", "yes", "list columns"),
    ],
)
def test_a_cell_that_is_no_one_number_is_refused(world, column, typed, cause):
    with pytest.raises(TokenbookError, match=f"line 2: {column}.*{cause}"):
        cell(world, column, typed)


def results(costs, passed=lambda task: "true"):
    rows = (
        f"t{task},{arm},1,100,{cost},{passed(task)}\n"
        for task, pair in enumerate(costs)
        for arm, cost in zip(("baseline", "lean"), pair, strict=True)
    )
    return "task,arm,repeat,output_tokens,cost_usd,passed\n" + "".join(rows)


def test_small_tasks_that_get_cheaper_do_not_hide_a_large_one_that_costs_more(world):
    text = results([(0.2, 0.13)] * 19 + [(20, 31.98)])
    one = first(world, text)
    assert one["metrics"]["cost_usd"]["verdict"] == "lower"
    assert (one["baseline_total_usd"], one["total_usd"], one["is_saving"]) == (23.8, 34.45, False)
    shown = report(world, text).stdout
    assert "$34.45 with lean, and $23.80 with baseline" in shown and "no saving" in shown


def test_a_pass_rate_says_how_few_runs_were_checked(world):
    text = results([(1, 0.5)] * 8, lambda task: "" if task else "true")
    assert first(world, text)["is_saving"] is False
    assert "100% of 1 checked" in report(world, text).stdout


def test_a_small_change_does_not_read_as_none(world):
    shown = report(world, results([(1, 0.996)] * 4)).stdout
    assert "Cost was 0.4% lower" in shown and "-0.4% to -0.4%" in shown


@pytest.mark.parametrize("odd", ["a\u00a0task", "a  task", "a\u202ftask\u200b", "\ufeffa task"])
def test_a_name_that_looks_the_same_is_the_same_task(world, odd):
    clean = CLEAN.replace("\na,", "\na task,")
    assert first(world, clean.replace("a task,lean", f"{odd},lean")) == first(world, clean)


def four_tasks(cost, passed, lean_task="{}"):
    return "task,arm,repeat,output_tokens,cost_usd,passed\n" + "".join(
        f"{task},baseline,1,200,{cost and 2 * cost},{passed}\n"
        f"{lean_task.format(task)},lean,1,100,{cost},{passed}\n"
        for task in "abcd"
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (four_tasks("", "true"), "in 4 of 4 tasks, it is unknown or 0"),
        (four_tasks(1, "false"), "Every run of baseline and lean failed (8 runs)"),
        (four_tasks(1, "true", "other {}"), "no task was run with both lean and baseline"),
    ],
)
def test_the_real_cause_comes_first_where_more_tasks_would_not_help(world, text, cause):
    assert not first(world, text)["is_saving"]
    notes = world.json("trial", "report", "r.csv")["notes"]
    assert cause in notes[0] and "would be enough" not in " ".join(notes)
