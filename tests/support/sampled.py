"""A state file of twelve requests with one compaction, as context-stats would write it."""

from tests.support.status import state_file

SESSION = "3f2a9c10"
CONTEXTS = [18, 24, 31, 52, 78, 95, 120, 143, 158, 30, 36, 44]  # thousands


def write_samples(world, start=1_780_000_000):
    """Outputs run 400 to 1,500, each at 50 tokens a second, and each request costs $0.15."""
    rows, api = [], 0
    for n, thousands in enumerate(CONTEXTS):
        used, output = 1000 * thousands, 400 + 100 * n
        read = 0 if n == 0 else 12_000 if n == 9 else 1000 * CONTEXTS[n - 1]
        api += 20 * output
        fields = [
            start + 300 * n,
            used,
            output,
            5,
            output,
            used - read - 5,
            read,
            round(0.15 * (n + 1), 2),
        ]
        fields += [12, 3, SESSION, "claude-opus-4-6", "/home/dev/shop", 200_000, api]
        rows.append(",".join(map(str, fields)) + "\n")
    state_file(world, SESSION).write_text("".join(rows))
