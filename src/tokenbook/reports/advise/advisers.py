"""Every kind of advice."""

from tokenbook.reports.advise.advice import Adviser
from tokenbook.reports.advise.kinds.compaction import CompactionPoint
from tokenbook.reports.advise.kinds.fast_mode import FastMode
from tokenbook.reports.advise.kinds.large_results import LargeResults
from tokenbook.reports.advise.kinds.lifetime import CacheLifetime
from tokenbook.reports.advise.kinds.pauses import LongPauses
from tokenbook.reports.advise.kinds.repeated_reads import RepeatedReads
from tokenbook.reports.advise.kinds.start_up import UnusedStartUp
from tokenbook.reports.advise.kinds.subagents import SubagentModel

ADVISERS: list[type[Adviser]] = [
    CompactionPoint,
    CacheLifetime,
    LongPauses,
    UnusedStartUp,
    LargeResults,
    RepeatedReads,
    SubagentModel,
    FastMode,
]
WITHOUT_SETTINGS: list[type[Adviser]] = [LongPauses]  # true for any agent that logs its cache
