"""A run of episodes as an MCP server. `leanref mcp` serves it over stdio, and the service over HTTP."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

from anyio import to_thread
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from leanref import __version__
from leanref.errors import LeanrefError
from leanref.wire import MAX_SOURCE_CHARACTERS, Action, EpisodeList, EpisodeTask, Feedback, StepRequest
from leanref.workflows.episodes.run import EpisodeRun

_INSTRUCTIONS = (
    "Prove Lean 4 tasks. Read one with get_task, try proofs with check, and end with submit. "
    "Only what you submit is scored, and you can submit each task once."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_SPENDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)

Task = Annotated[str, Field(description="A task's name, as list_tasks gives it.")]
Proof = Annotated[
    str,
    Field(
        max_length=MAX_SOURCE_CHARACTERS,
        description="The Lean file with its holes filled; or only the theorem, or only its proof.",
    ),
]


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    try:
        yield
    except LeanrefError as error:
        raise ToolError(str(error)) from None


def episode_server(run: EpisodeRun, episode: int, on_step: Callable[[], None] = lambda: None) -> MCPServer:
    """An MCP server on which the agent works on this one episode of each task, and cannot name another."""
    run.require_episode(episode)
    server = MCPServer(
        "leanref", instructions=_INSTRUCTIONS, version=__version__, log_level=None, subscriptions=False
    )

    async def step(task: str, action: Action, source: str) -> Feedback:
        try:
            with _as_tool_errors():
                return await run.step(StepRequest(task=task, episode=episode, action=action, source=source))
        finally:
            on_step()

    @server.tool(annotations=_READS)
    async def list_tasks() -> EpisodeList:
        """The tasks, each with the checks that it has left and whether it has been submitted."""
        with _as_tool_errors():
            return await to_thread.run_sync(run.tasks, episode)

    @server.tool(annotations=_READS)
    async def get_task(task: Task) -> EpisodeTask:
        """A task's Lean statement, and your latest step on it."""
        with _as_tool_errors():
            return await run.task(task, episode)

    @server.tool(annotations=_SPENDS)
    async def check(task: Task, source: Proof) -> Feedback:
        """Try a proof, at the cost of one check. You get the verdict, errors, the goal at each `sorry`,
        and the output of `#check` or `exact?`. A check that passes is not a submission."""
        return await step(task, "check", source)

    @server.tool(annotations=_SPENDS)
    async def scratch(
        task: Task, source: Annotated[str, Field(max_length=MAX_SOURCE_CHARACTERS)]
    ) -> Feedback:
        """Compile any Lean text, at the cost of one check. Unless it has imports, it follows the task's
        imports and definitions."""
        return await step(task, "scratch", source)

    @server.tool(annotations=_SPENDS)
    async def submit(task: Task, source: Proof) -> Feedback:
        """Give your final answer to a task. It costs no check, and cannot be changed or repeated."""
        return await step(task, "submit", source)

    return server
