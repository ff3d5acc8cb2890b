"""A repair loop over a run of episodes: ask a model for a proof, and show it Lean's errors until one passes.

    run = client.open_episodes({"tasks": [{"id": "swap", "target": "theorem swap …"}]})
    job = work_through(client, run, my_model)

leanref calls no model. Yours is any function from a prompt to a reply.
"""

from collections.abc import Callable

from leanref.client import Client, Feedback, Job

Model = Callable[[str], str]


def attempt(client: Client, run: str, task: str, model: Model) -> Feedback:
    shown = client.task(run, task)
    prompt = f"Complete this Lean 4 file.\n\n```lean\n{shown.statement}\n```"
    proof = model(prompt)
    for _ in range(shown.checks_left):
        feedback = client.step(run, task, "check", proof)
        if feedback.verdict == "passed":
            break
        prompt += f"\n\nYou wrote:\n\n{proof}\n\nLean answered:\n\n{feedback.text}\n\nMend the proof."
        proof = model(prompt)
        if not feedback.checks_left:
            break
    return client.step(run, task, "submit", proof)


def work_through(client: Client, run: str, model: Model) -> Job:
    """Run it again after a crash, and it goes on where it was."""
    for task in client.tasks(run).tasks:
        if not task.submitted:
            attempt(client, run, task.task, model)
    return client.close_episodes(run)
