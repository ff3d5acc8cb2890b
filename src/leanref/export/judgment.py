"""Builds a judgment export, and checks that no file that a model sees gives a verdict away."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict

from leanref.errors import InputError, Problem
from leanref.export import harbor
from leanref.files.fields import Problems
from leanref.files.hashing import jsonl, pretty
from leanref.files.reading import read_json
from leanref.files.sealing import seal
from leanref.tracks.judgment import scorer
from leanref.tracks.judgment.leaks import Inspector, difference
from leanref.tracks.judgment.prompt import Prompt, PromptRow
from leanref.tracks.judgment.reference import REFERENCE, read_reference
from leanref.tracks.judgment.tasks import JudgmentTask, TaskSet
from leanref.tracks.judgment.verdicts import Verdicts
from leanref.tracks.metadata import example_metadata

TERMS = "TERMS.txt"
_QUESTIONS, _INDEX = "questions.jsonl", "tasks_index.jsonl"


def _task_files(prompt: Prompt) -> dict[str, bytes]:
    return {
        "instruction.md": prompt.instruction().encode(),
        "prompt.json": pretty(prompt.row()),
        "response-template.json": pretty(prompt.response()),
    }


def _listings(prompts: list[Prompt]) -> dict[str, bytes]:
    index = (
        {
            **prompt.model_dump(include={"id", "family", "tier"}),
            "title": prompt.capture.frontmatter.get("title"),
            "candidates": len(prompt.candidates),
            "vault_notes": len(prompt.vault),
            "path": f"tasks/{prompt.id}",
            "prompt_sha256": prompt.digest(),
        }
        for prompt in prompts
    )
    questions = ({**prompt.row(), "instruction": prompt.instruction()} for prompt in prompts)
    return {_INDEX: jsonl(index), _QUESTIONS: jsonl(questions)}


def _harbor_task(task: JudgmentTask, terms: str) -> harbor.HarborTask:
    prompt = task.prompt
    return harbor.HarborTask(
        id=prompt.id,
        description=f"Editorial judgment: {prompt.family}, tier {prompt.tier}",
        instruction=prompt.harbor_instruction(),
        app={"prompt.json": pretty(prompt.row()), **_in_folder("vault/", task.vault)},
        reference=task.gold.model_dump(),
        oracle=prompt.response(task.gold.answer),
        metadata={
            **task.gold.model_dump(include={"family", "tier", "prompt_sha256"}),
            "track": prompt.track,
            "terms": terms,
        },
    )


def _in_folder(folder: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {folder + name: data for name, data in files.items()}


def export_files(
    task_set: TaskSet, harbor_image: str | None = None, harbor_scripts: Mapping[str, bytes] | None = None
) -> dict[str, bytes]:
    """Builds the sealed export, with Harbor tasks if given their image. Raises `InputError` on a leak.

    `harbor_scripts` are the scripts to use when a stored export is built again. By default, the current ones
    are used.
    """
    reference, tasks = task_set.reference, task_set.tasks
    about = reference.record
    terms = {TERMS: f"Terms of use of {about.name} {about.version}\n\n{about.terms}\n".encode()}
    files = {
        **terms,
        **_listings([task.prompt for task in tasks]),
        REFERENCE: pretty(reference.model_dump()),
        "agreement-full.jsonl": jsonl({**row, "terms": about.terms} for row in task_set.agreement),
        "dropped.jsonl": jsonl(map(asdict, task_set.dropped)),
        "examples/judgment-run.json": pretty(example_metadata(track="judgment")),
    }
    for task in tasks:
        files |= _in_folder(
            f"tasks/{task.prompt.id}/", _task_files(task.prompt) | _in_folder("vault/", task.vault)
        )
    if harbor_image is not None:
        each = (_harbor_task(task, about.terms) for task in tasks)
        runtime = harbor.Runtime(harbor_image, harbor_scripts or harbor.current_scripts(scorer))
        files |= _in_folder("harbor/", harbor.dataset_files(each, about.name, runtime, terms))
    if leaks := find_leaks(files):
        raise InputError([Problem("the export would leak a verdict, so nothing was written"), *leaks])
    fields = reference.model_dump(exclude={"tasks"})
    return seal(files, {**fields, "name": about.name, "version": about.version, "terms": about.terms})


def seen_by_a_model(path: str) -> bool:
    if path.startswith("harbor/"):
        return harbor.is_within_agents_reach(path.removeprefix("harbor/"))
    return path.startswith("tasks/") or path in (_QUESTIONS, _INDEX)


def _task_leaks(inspector: Inspector, prompt: Prompt, files: Mapping[str, bytes]) -> Iterator[Problem]:
    home, sandbox = f"tasks/{prompt.id}/", f"harbor/{prompt.id}/"
    yield from (Problem(message, f"{home}prompt.json") for message in inspector.prompt(prompt))
    expected = {
        **_in_folder(home, _task_files(prompt)),
        f"{sandbox}instruction.md": prompt.harbor_instruction().encode(),
        f"{sandbox}environment/app/prompt.json": pretty(prompt.row()),
    }
    # These files only build the container and hold nothing of the record, so they are not inspected.
    scaffold = [
        f"{sandbox}environment/{name}" for name in ("Dockerfile", "docker-compose.yaml", "collect.py")
    ]
    vaults = (f"{home}vault/", f"{sandbox}environment/app/vault/")
    for name, data in files.items():
        if folder := next(filter(name.startswith, vaults), None):
            yield from inspector.vault_note(prompt, name.removeprefix(folder), data, name)
        elif name not in scaffold:
            yield from difference(data, expected.get(name), name)


def find_leaks(files: Mapping[str, bytes]) -> list[Problem]:
    """Reports each verdict in the files that a model sees, and each such file that was changed."""
    reference = read_reference(files[REFERENCE], REFERENCE)
    verdicts = Verdicts(reference.record.verdict_fields, reference.record.verdict_phrases)
    by_task: dict[str, dict[str, bytes]] = defaultdict(dict)
    for name in sorted(filter(seen_by_a_model, files)):
        by_task["".join(name.split("/")[1:2])][name] = files[name]
    problems, prompts = Problems(), []
    for gold in reference.tasks:
        own, name = by_task.pop(gold.id, {}), f"tasks/{gold.id}/prompt.json"
        with problems.collect():
            if name not in own:
                raise InputError(Problem("is missing, so its task cannot be checked", name))
            prompt = read_json(own[name], name).parse(PromptRow)
            prompts.append(prompt)
            problems += _task_leaks(Inspector(verdicts, gold), prompt, own)
    listings = _listings(list(prompts))
    for rest in by_task.values():
        for name, data in rest.items():
            problems += difference(data, listings.get(name), name)
    return problems
