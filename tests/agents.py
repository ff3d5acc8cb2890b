"""A small dataset, and an agent that works on it through the MCP SDK's own client."""

import json
import os
import sys
from contextlib import asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

SWAP = "theorem swap (a b : Nat) : double a + b = b + 2 * a := by"
CONTEXT = "def double (n : Nat) := n + n\n\n"
ROOT = "abbrev root : Nat := {}\n\ntheorem is_root : root * root % 10 = 9 := by\n  {}\n"
PROBLEMS = [
    {"name": "swap", "formal_statement": CONTEXT + SWAP},
    {"name": "root", "formal_statement": ROOT.format("sorry", "sorry"), "answer": "1237"},
    {"name": "hard", "formal_statement": "theorem hard (n : Nat) : n < n + 1 := by"},
]
RIGHT, WRONG = "unfold double\nomega", "unfold double\nexact nothing"
# It takes long enough for its server to be killed meanwhile.
SLOW = "theorem hard (n : Nat) : n < n + 1 := by\n  sleep 2500\n  omega\n"


def write_problems(folder):
    (path := folder / "problems.jsonl").write_text("".join(json.dumps(row) + "\n" for row in PROBLEMS))
    return path


class Agent:
    def __init__(self, client):
        self.client = client

    async def call(self, tool, task=None, source=None):
        given = {name: value for name, value in {"task": task, "source": source}.items() if value is not None}
        return await self.client.call_tool(tool, given)

    async def use(self, *call):
        result = await self.call(*call)
        assert not result.is_error, result.content[0].text
        return result.structured_content

    async def refusal(self, *call):
        result = await self.call(*call)
        assert result.is_error, result.content[0].text
        return result.content[0].text


@asynccontextmanager
async def over_stdio(*arguments, **options):
    command = ["-m", "leanref", "mcp", *map(str, arguments)]
    server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    async with Client(server, **options) as client:
        yield Agent(client)


@asynccontextmanager
async def over_http(url, token, **options):
    async with (
        httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {token}"}, timeout=120, trust_env=False
        ) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield Agent(client)


async def repair_and_run_out(agent):
    """With a budget of two checks: solves `swap` after a repair, and uses all checks on `root`."""
    listed = await agent.use("list_tasks")
    assert [(one["task"], one["checks_left"]) for one in listed["tasks"]] == [
        ("swap", 2),
        ("root", 2),
        ("hard", 2),
    ]
    assert SWAP in (await agent.use("get_task", "swap"))["statement"]
    failed = await agent.use("check", "swap", WRONG)
    [error] = failed["messages"]
    assert (failed["verdict"], error["line"], error["column"], failed["checks_left"]) == ("failed", 2, 6, 1)
    passed = await agent.use("check", "swap", RIGHT)
    assert (passed["verdict"], passed["submitted"]) == ("passed", False)
    assert (await agent.use("submit", "swap", RIGHT))["verdict"] == "passed"
    assert "a submission is final" in await agent.refusal("submit", "swap", RIGHT)

    assert "1237" not in json.dumps(await agent.use("get_task", "root"))
    replies = [await agent.use("check", "root", ROOT.format(guess, "decide")) for guess in (1237, 3)]
    true, other = ({name: one[name] for name in ("verdict", "reason", "messages")} for one in replies)
    assert true == other
    for tool in ("check", "scratch"):
        assert "budget of 2 checks is used up" in await agent.refusal(tool, "root", "#check 1")
    assert (await agent.use("submit", "root", ROOT.format(3, "decide")))["reason"] == "wrong-answer"
