"""A limit on a parsed document's depth, so that whatever walks it later cannot overflow."""

TOO_DEEP = "it is nested too deeply"
_MAX_DEPTH = 100


def check_depth(value: object, room: int = _MAX_DEPTH) -> None:
    if not room:
        raise ValueError(TOO_DEEP)
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            check_depth(item, room - 1)
