"""`leanref mcp` and `leanref episodes`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leanref.cli.app import command, group
from leanref.cli.commands.evaluate import RunNames
from leanref.cli.dataset_flags import DatasetFlags, GiveAnswers
from leanref.cli.flags import JsonFlag, Kernels, LeanFlags, Output, PolicyFlags, QueueFlags, runner_for

if TYPE_CHECKING:
    from leanref.workflows.running import Runner, Work

group(
    "episodes",
    "Open, show and close runs in which an agent gets Lean's feedback under a budget.",
    example="open catalog --checks 4 --server URL",
)


@dataclass(frozen=True)
class RunFlags:
    """What a run of episodes freezes."""

    problems: Annotated[Path, typer.Argument(metavar="PROBLEMS", help="A catalog, an export or a dataset.")]
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="TASK", help="Only this task; of a catalog, an admitted one. May be repeated."),
    ] = None
    checks: Annotated[
        int, typer.Option(min=0, max=1000, metavar="N", help="The checks that each episode may use.")
    ] = 4
    cpu_seconds: Annotated[
        float | None,
        typer.Option(
            min=0.001,
            metavar="S",
            help="No check starts once an episode's checks have used this much CPU time. The last one "
            "may run up to --timeout.",
        ),
    ] = None
    feedback_kb: Annotated[
        int,
        typer.Option(
            min=1,
            max=256,
            metavar="KIB",
            help="Each reply is cut to this size. Errors come first, and a long message keeps both ends.",
        ),
    ] = 8
    episodes: Annotated[
        int, typer.Option(min=1, metavar="K", help="The episodes of each task, which is the k of pass@k.")
    ] = 1
    give_answers: GiveAnswers = False
    kernel: Kernels = None

    def work(
        self,
        naming: RunNames,
        reading: DatasetFlags,
        rules: PolicyFlags,
        lean: LeanFlags,
        runner: "Runner",
        run_id: str = "episodes",
    ) -> "Work":
        from leanref.workflows.episodes.opening import opening_work

        names = naming.checked(reading.name_of(self.problems), run_id).names
        budget = {"checks": self.checks, "cpu_seconds": self.cpu_seconds, "feedback_kb": self.feedback_kb}
        fields = lean.fields(kernels=sorted(set(self.kernel or ())), budget=budget, episodes=self.episodes)
        layout = reading.layout(self.give_answers)
        return opening_work(self.problems, layout, self.only or (), rules.policy(), fields | names, runner)


@command("mcp", example="minif2f.jsonl --environment mathlib --checks 4 --output run-a")
def serve_mcp(
    frozen: RunFlags,
    naming: RunNames,
    reading: DatasetFlags,
    rules: PolicyFlags,
    lean: LeanFlags,
    output: Annotated[
        Path, typer.Option(metavar="DIR", help="The run's folder. If it exists, the run resumes.")
    ],
    episode: Annotated[
        int, typer.Option(min=1, metavar="N", help="Which of --episodes this agent gets.")
    ] = 1,
) -> None:
    """Give an agent the tasks over MCP's stdio transport, with no service."""
    from leanref.mcp_tools import episode_server
    from leanref.workflows.episodes.local import RunFolder

    runner = runner_for(lean.settings(), no_cache=lean.no_cache)
    folder = RunFolder(output, runner.settings)
    with folder.open(frozen.work(naming, reading, rules, lean, runner), runner.options) as run:
        episode_server(run, episode, folder.note_change).run()


@command("episodes open", example="catalog --checks 4 --model my-agent --server URL")
def open_run(
    frozen: RunFlags,
    naming: RunNames,
    reading: DatasetFlags,
    rules: PolicyFlags,
    lean: LeanFlags,
    queue: QueueFlags,
) -> None:
    """Freeze tasks and a budget on a service, and print the run's id."""
    from leanref.workflows.running import connect

    runner = queue.runner(lean)
    with connect(runner.settings) as client:
        job = runner.wait(client, runner.submit(client, frozen.work(naming, reading, rules, lean, runner)))
    job.require_completed()
    runner.say(f"an MCP client reaches it at /v1/episodes/{job.id}/mcp on the service")
    print(job.id)


@command("episodes show", example="run-a")
def show_run(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder.")], as_json: JsonFlag = False
) -> None:
    """Print how a run stands."""
    from leanref.render.episodes import show_episodes
    from leanref.workflows.episodes.closing import report_in

    show_episodes(report_in(folder), as_json)


@command("episodes close", example="run-a")
def close_run(
    queue: QueueFlags,
    run: Annotated[
        str, typer.Argument(metavar="DIR|ID", help="A folder of `leanref mcp`, or a service's run.")
    ],
    output: Output = None,
    as_json: JsonFlag = False,
) -> int:
    """End a run and print its score. Episodes with no submission count as unsolved."""
    from leanref.render.episodes import show_episodes
    from leanref.workflows.episodes.closing import close

    report = close(run, output, queue.runner())
    show_episodes(report, as_json)
    return 3 if report.summary["no_verdict"] else 0
