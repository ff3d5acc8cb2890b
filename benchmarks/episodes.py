"""A warm `check` beside a `grade-lean` job on the same text, and what idle episodes hold.

python benchmarks/episodes.py [ROUNDS]
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import anyio
import mcp
import psutil

from leanref.client import Client

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from services import running_service

TARGET = "theorem t (a b : Nat) (h : a + 3 < b) : a < b := by\n  sorry\n"
IDLE_EPISODES = 200


def proof(number: int) -> str:
    """No two are equal, so the cache answers none."""
    return TARGET.replace("sorry", f"omega -- {number}")


def sandboxes() -> int:
    return sum(child.name() == "bwrap" for child in psutil.Process().children(recursive=True))


async def latencies(client: Client, url: str, rounds: int) -> None:
    run = client.open_episodes({"tasks": [{"id": "t", "target": TARGET}], "budget": {"checks": 1000}})
    async with mcp.Client(f"{url}/v1/episodes/{run}/mcp") as agent:

        async def job(text: str) -> str:
            sent = client.submit({"kind": "grade-lean", "target": TARGET, "solution": text})
            return client.result(client.wait(sent.id).id)["items"][0]["verdict"]

        async def route(text: str) -> str:
            return client.step(run, "t", "check", text).verdict

        async def tool(text: str) -> str:
            return (await agent.call_tool("check", {"task": "t", "source": text})).structured_content[
                "verdict"
            ]

        ways = {"grade-lean job": job, "check, by its route": route, "check, over MCP": tool}
        seconds = {name: list[float]() for name in ways}
        # They take turns, so that a change in the machine's speed meets all alike.
        for number in range(-20, rounds):
            for place, (name, way) in enumerate(ways.items()):
                start = time.perf_counter()
                assert await way(proof(3 * number + place)) == "passed"
                seconds[name] += [time.perf_counter() - start] * (number >= 0)
    base = statistics.median(seconds["grade-lean job"])
    for name, taken in seconds.items():
        median, slow = statistics.median(taken), statistics.quantiles(taken, n=20)[-1]
        print(f"{name:22} median {1000 * median:4.0f} ms ({median / base:.2f}), p95 {1000 * slow:4.0f} ms")


def idle(client: Client) -> None:
    tasks = [{"id": f"t{number}", "target": TARGET} for number in range(IDLE_EPISODES)]
    run, before = client.open_episodes({"tasks": tasks}), sandboxes()
    for number, task in enumerate(tasks):
        client.step(run, task["id"], "check", proof(10_000 + number))
    print(f"sandbox processes: {before} before, {sandboxes()} with {IDLE_EPISODES} episodes begun and idle")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as home,
        running_service(home, LEANREF_SANDBOX="bubblewrap") as service,
        Client(service.url) as client,
    ):
        anyio.run(latencies, client, service.url, int(sys.argv[1]) if sys.argv[1:] else 100)
        idle(client)
