"""A response as the client's telemetry tells it, and what that adds to a transcript's account."""

from msgspec.structs import replace

from tokenbook.model.records import Response, Setting

EVENT_RANK = 9  # of an event's claim and place: weaker than any transcript's
TELEMETRY = "telemetry"  # in place of a directory's path

# `Thread.kind` of the calls that are no part of a conversation, and that transcripts leave out.
TITLE, SUGGESTION, SEARCH, SIDE_QUESTION = "title", "suggestion", "search", "side_question"
AWAY_SUMMARY, OTHER = "away_summary", "other"
WHOLE_RUN = "whole_run"  # all that a headless run asked of one model, as its result sums it up
HIDDEN_KINDS = (TITLE, SUGGESTION, SEARCH, SIDE_QUESTION, AWAY_SUMMARY, OTHER, WHOLE_RUN)


def is_event(setting: Setting) -> bool:
    return setting.claim.rank == EVENT_RANK


def events_of(session: str, since: int = 0) -> str:
    """The name under which a stretch of a session's events is forgotten, when its rest stays."""
    return f"{session}#{since}"


def completed(logged: Response, event: Response) -> Response:
    """The transcript's account, which tells more, with the event's counts if those go further."""
    own, told = logged.usage, event.usage
    has_counts = bool(own.input or own.output or own.cache_write or own.cache_read)
    usage = replace(own, prompt_id=own.prompt_id or told.prompt_id)
    if not (own.finished and has_counts) and (told.finished or told.output > own.output):
        usage = replace(
            usage,
            finished=told.finished,
            input=told.input,
            output=told.output,
            cache_write=told.cache_write,
            cache_read=told.cache_read,
            # Older clients' events do not tell how long a write lives.
            cache_write_1h=told.cache_write_1h or min(own.cache_write_1h, told.cache_write),
            context=told.context or own.context,
        )
    return Response(logged.setting, usage)
