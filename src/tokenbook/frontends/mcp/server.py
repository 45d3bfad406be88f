"""The protocol, on stdin and stdout. No other module imports the SDK."""

from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.workspace import Workspace
from tokenbook.frontends.mcp.arguments import input_schema
from tokenbook.frontends.mcp.caller import CALL_ID, CallerFinder
from tokenbook.frontends.mcp.calls import answer_call, error_text
from tokenbook.frontends.mcp.fitting import clipped, compact
from tokenbook.frontends.mcp.tools import TOOLS

# Claude Code sends this with every request, even while it holds the tools' definitions back.
_INSTRUCTIONS = (
    "Your own context size, token use and cost, and how to spend less."
    " In results, null is unknown, not 0. Read the notes."
)
_READ_ONLY = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
_CALLS_AT_ONCE = 4  # each may hold a large report in memory


def run(workspace: Workspace, callers: CallerFinder) -> None:
    """Serves until stdin ends."""
    with suppress(KeyboardInterrupt):
        anyio.run(_serve, workspace, callers)


async def _serve(workspace: Workspace, callers: CallerFinder) -> None:
    server = Server(
        "tokenbook",
        version=version("tokenbook"),
        instructions=_INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=partial(_call_tool, workspace, callers, anyio.CapacityLimiter(_CALLS_AT_ONCE)),
    )
    server.middleware.clear()  # the SDK's tracing, which the environment could send somewhere
    async with stdio_server() as (requests, replies):
        await server.run(requests, replies, server.create_initialization_options())


async def _list_tools(_context: object, _page: object) -> types.ListToolsResult:
    tools = [
        types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=input_schema(tool),
            annotations=_READ_ONLY,
        )
        for tool in TOOLS.values()
    ]
    return types.ListToolsResult(tools=tools)


async def _call_tool(
    workspace: Workspace,
    callers: CallerFinder,
    limiter: anyio.CapacityLimiter,
    context: ServerRequestContext[Any],
    call: types.CallToolRequestParams,
) -> types.CallToolResult:
    if (tool := TOOLS.get(call.name)) is None:
        message = f"There is no tool {call.name!r}. The tools are {', '.join(TOOLS)}."
        raise MCPError(types.INVALID_PARAMS, clipped(message))
    find_caller = partial(callers.find, (context.meta or {}).get(CALL_ID))
    try:
        data = await anyio.to_thread.run_sync(
            answer_call, workspace, tool, call.arguments or {}, find_caller, limiter=limiter
        )
    except (TokenbookError, OSError) as error:
        text = types.TextContent(text=error_text(tool, error))
        return types.CallToolResult(content=[text], is_error=True)
    # A client gives the model one of the two.
    text = types.TextContent(text=compact(data))
    return types.CallToolResult(content=[text], structured_content=data)
