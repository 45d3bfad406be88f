"""For a terminal that cannot show Unicode."""

_ASCII = str.maketrans("▁▂▃▄▅▆▇█░─┈│┤├└┬▼·…→", "__..==##.-.|++++v-~>")


def as_ascii(text: str) -> str:
    marked = text.replace("≥", ">=").replace("≤", "<=")
    return marked.translate(_ASCII).encode("ascii", "replace").decode()
