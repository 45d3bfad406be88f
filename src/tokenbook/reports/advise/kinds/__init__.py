"""Every kind of advice: each module here is one."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from tokenbook.reports.advise.advice import Adviser


@cache
def advisers() -> list[type[Adviser]]:
    names = sorted(module.name for module in iter_modules(__path__))
    return [import_module(f"{__name__}.{name}").ADVISER for name in names]
