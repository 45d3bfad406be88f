"""An exact, local ledger of what coding agents use. docs/formats.md describes this API.

>>> ledger = tokenbook.open_ledger()
>>> ledger.sync()
>>> ledger.usage(by="model", since="7d").totals.cost_usd
"""

# Every status line imports this package, so the API is imported only when it is first used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokenbook.frontends.api import (
        Ledger,
        Measures,
        Problem,
        Row,
        SyncResult,
        TokenbookError,
        Usage,
        open_ledger,
    )

__all__ = [
    "Ledger",
    "Measures",
    "Problem",
    "Row",
    "SyncResult",
    "TokenbookError",
    "Usage",
    "open_ledger",
]

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'tokenbook' has no attribute {name!r}")
        from tokenbook.frontends import api

        return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
