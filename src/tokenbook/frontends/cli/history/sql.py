"""`sql`: the SQL files that come with the package, wherever it was installed."""

from importlib.resources import files

import click

_NAMES = ("clickhouse", "clickhouse-load", "duckdb", "by-person", "by-repo", "by-week")


@click.command()
@click.argument(
    "names",
    metavar="NAME...",
    nargs=-1,
    required=True,
    type=click.Choice(_NAMES, case_sensitive=False),
)
def sql(names: tuple[str, ...]) -> None:
    """Print SQL for a team's Parquet files.

    `clickhouse` makes a table and a view, and `clickhouse-load` loads the files in the current
    folder. `duckdb` makes the same view of those files. The queries `by-person`, `by-repo` and
    `by-week` work in both.

    Example: tokenbook sql duckdb by-person | duckdb
    """
    for name in names:
        click.echo(sql_text(name))


def sql_text(name: str) -> str:
    if (key := name.removeprefix("by-")) in ("person", "repo", "week"):
        order = "week NULLS LAST" if key == "week" else f"cost_usd DESC NULLS LAST, {key}"
        return sql_text("by-key").format(key=key, order=order)
    return (files("tokenbook") / "sql" / f"{name}.sql").read_text(encoding="utf-8")
