"""The words and marks that reports use. It gives `help glossary` and ends docs/commands.md."""

from tokenbook.core import numbers, zones

_ZONES = (zones.PLAN, zones.PRICING, zones.CODE, zones.DUMP, zones.EXDUMP, zones.DEAD)

GLOSSARY = {
    "What is counted": {
        "token": "A small piece of text. Models count their input and output in tokens.",
        "response": "One request to a model, and its reply. An agent often makes many to answer"
        " one prompt.",
        "prompt": "One thing that you sent, with every response and subagent that it started.",
        "session": "One conversation with an agent. In Claude Code, /clear starts a new one.",
        "subagent": "A helper that the agent starts for one task. It has a context of its own.",
        "thread": "The main conversation of a session, or one subagent's.",
        "source": "An agent whose logs tokenbook reads, such as Claude Code or Codex.",
        "provider": "The company that served a response. One model may have several, each with its"
        " own prices.",
        "transcript": "The log that an agent writes of one session.",
        "project": "The folder in which a session began, together with its git worktrees.",
        "repo": "A git repository, named owner/name. It is the same on every machine.",
        "group": "Your own set of folders or repos, such as one client's. You define it in"
        " config.toml.",
        "outcome": "What became of the next commit that a response's session made: merged,"
        " unmerged, reverted or no commit.",
        "tag": "A pull request, repo, person or label of your own that you gave to some work.",
        "mode": "A way of working that you or caveman recorded, such as asking for short answers.",
        "hidden call": "A request that the transcript leaves out, such as one for a session's"
        " title. Only telemetry has its tokens.",
        "telemetry": "Events that Claude Code can send, one for each request.",
        "sampled session": "A session that only the status line saw, with no transcript. Its"
        " figures are incomplete, and are in no total.",
    },
    "Context and cache": {
        "context": "All that the model reads for one response: instructions, the conversation so"
        " far and the results of tools. It is sent again with every request.",
        "window": "The largest context that a model can take. For a subscription's limit, it is"
        " the 5 hours or 7 days over which use is counted.",
        "start-up load": "The context of a thread's first request. Most of it is instructions,"
        " tools, skills and memory files.",
        "compaction": "The agent replaces the conversation with a summary, to make the context"
        " smaller.",
        "auto-compact": "A compaction that Claude Code starts by itself, when the context is nearly"
        " full.",
        "cache write": "Input that the provider stores for the next requests. It often costs more"
        " than plain input.",
        "cache read": "Input that was already stored. It costs much less than plain input.",
        "cache lifetime": "How long the cache stays active after a request, such as 5 minutes or 1"
        " hour. After that it is expired, and the next request is a rebuild.",
        "hit rate": "The share of all input that was read from the cache. Higher is cheaper.",
        "rebuild": "A request that pays again for tokens that were in the cache, for example after"
        " a long pause or a change of model.",
        "zone": "A rough guide to when to compact, by the size of the context:"
        f" {', '.join(zone.size for zone in _ZONES)}. JSON and context-stats call these"
        f" {', '.join(zone.name for zone in _ZONES)}.",
        "room score": "A score that falls from 1 to 0 as the context fills. It comes from a"
        " formula, and measures nothing about the answers.",
        "MI": "context-stats' name for the room score. It stands for model intelligence.",
    },
    "Money": {
        "list price": "What the tokens cost at the published API prices. With a subscription, this"
        " is not what you pay.",
        "plan": "A subscription, with a fixed fee for each month.",
        "fast mode": "A setting that gives faster responses at a higher price.",
        "billed": "The list price, with the discount, markup and currency of your config.toml.",
        "unpriced": "A response for which tokenbook has no price. Its tokens are counted, and its"
        " cost is left out.",
        "counter": "Claude Code's own running cost of a session. It includes some requests that"
        " the transcript leaves out.",
        "block": "Five hours of use, from the hour of their first response. It is a guess at the"
        " window of a subscription's limit.",
        "halt": "A budget ends a running prompt, in every thread.",
        "hold": "A budget keeps a prompt from being sent, at no cost. Sending it again lets it"
        " through.",
        "trade-off": "A change that saves money but may make the work worse, such as a cheaper"
        " model.",
        "replay": "Your recorded requests, priced again as if one setting had been different. It"
        " cannot show that the work would have been as good.",
        "trial": "The same tasks, really run with and without a change. Only a trial shows that a"
        " change saves money.",
        "arm": "One way of running a trial's tasks, such as with one setting changed.",
        "baseline": "The arm of a trial that the others are compared with.",
    },
    "Your history": {
        "ledger": "tokenbook's database on this machine. It keeps counts and names, but no text of"
        " a conversation, and it stays when an agent deletes its logs.",
        "sync": "Reading what is new in the logs into the ledger. Every report does this first.",
        "dump": "A file with a ledger's history, for a backup or for another machine.",
        "redact": "Replace your own names, such as those of projects and branches, with"
        " placeholders, so that you can share a report.",
    },
    "Inside Claude Code": {
        "status line": "The text under Claude Code's input box.",
        "segment": "One part of the status line, such as the cost of the session.",
        "hook": "A command that Claude Code runs by itself, for example when you send a prompt.",
        "memory file": "A file of instructions, such as CLAUDE.md, that every session loads.",
        "MCP server": "A program that gives an agent more tools. With tokenbook's, the agent can"
        " ask about its own usage.",
    },
    "Marks": {
        numbers.AT_LEAST: "At least this much. A part is missing, such as an unpriced response.",
        "≤": "At most this much.",
        "~": "An estimate, not a recorded figure.",
        numbers.UNKNOWN: "The logs do not tell. In a table this may be a dash. It never means 0.",
    },
}

TERMS = {term: meaning for group in GLOSSARY.values() for term, meaning in group.items()}
