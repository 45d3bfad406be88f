"""Writes pricing's TOML files as JSON, which is quicker to read: `make compile-prices`."""

from pathlib import Path

import msgspec

from tokenbook.core.toml import read_toml
from tokenbook.pricing import makers
from tokenbook.pricing.price_file import read_prices
from tokenbook.pricing.shipped import CHANGES_FILE, PriceFile, imported

FOLDER = Path(makers.FOLDER)


def as_json(file: PriceFile) -> str:
    """With a line for each model, so that a change is easy to review."""
    encode = msgspec.json.Encoder(decimal_format="number").encode

    def lines(table: dict[str, object]) -> str:
        rows = (b"%s:%s" % (encode(name), encode(table[name])) for name in sorted(table))
        return b",\n".join(rows).decode()

    return (
        f'{{"web_search":{encode(file.web_search).decode()},\n'
        f'"models":{{\n{lines(dict(file.models))}\n}},\n"gaps":{{\n{lines(dict(file.gaps))}\n}},\n'
        f'"windows":{{\n{lines(dict(file.windows))}\n}}}}\n'
    )


def _table(path: Path) -> PriceFile:
    return read_prices(str(path), lambda _: {"provider": path.stem})


def compiled() -> dict[str, str]:
    """The text of each file in `compiled`, by its name."""
    facts = msgspec.convert(read_toml(str(FOLDER / "makers.toml")), makers.Catalogue)
    tables = {f"{path.stem}.json": _table(path) for path in (FOLDER / "written").glob("*.toml")}
    every = [*tables.values(), *(imported(one.stem) for one in FOLDER.glob("imported/*.json"))]
    changes = sorted({time for table in every for time in table.changes()})
    return {
        "makers.json": msgspec.json.encode(facts).decode() + "\n",
        CHANGES_FILE: msgspec.json.encode(changes).decode() + "\n",
        **{name: as_json(table) for name, table in tables.items()},
    }


if __name__ == "__main__":
    for name, text in compiled().items():
        (FOLDER / "compiled" / name).write_text(text, encoding="utf-8")
