"""Reads an editorial record from disk: its vault of notes, its archived sources, and its support labels."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints

from leanref.errors import InputError, Problem
from leanref.files.fields import Problems
from leanref.files.hashing import json_line, sha256
from leanref.files.reading import Document, read_json, read_rows
from leanref.files.tree import is_safe_path, list_files, read_files
from leanref.tracks.judgment.links import Links, fold, named_targets
from leanref.tracks.judgment.note import Frontmatter, Note, read_note

ABOUT, SUPPORT, VAULT, SOURCES = "record.json", "support.jsonl", "vault/", "sources/"

_STRAY_CANDIDATES = re.compile(r"^candidates: *\n *- \w+:", re.MULTILINE)

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Ruling = Literal["promote", "decline"]


class Actor(BaseModel):
    """Who or what gave a ruling or a label."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Text
    kind: Literal["human", "model", "program"]


class About(BaseModel):
    """The content of `record.json`, which is copied into every export and report."""

    model_config = ConfigDict(extra="forbid")

    schema_version: Literal[1]
    """The version of this file's format, which is `1`."""
    name: Text
    """The record's name."""
    version: Text
    """The record's version."""
    judge: Actor
    """Who gave the rulings: a `name`, and a `kind` that is `human`, `model` or `program`."""
    terms: Text
    """The terms of use, which are copied into every export and report."""
    description: str = ""
    """What the record is about."""
    synthetic: bool = False
    """Makes reports say that the record is made up."""
    verdict_fields: list[Text] = []
    """More frontmatter keys that give a verdict away, besides those like `ruling`, `status`, `reason` and
    `score`."""
    verdict_phrases: list[Text] = []
    """More phrases that give a verdict away."""


class Quote(BaseModel):
    text: Text
    source: Text


class Candidate(BaseModel):
    """A claim with the judge's ruling.

    Other fields, such as the reason, are ignored, so no task shows them.
    """

    id: Text
    """The candidate's name within its capture."""
    claim: Text
    """The claim, which a model sees."""
    quotes: list[Quote] = []
    """A list of quotes, each with a `text` and its `source`, a path below `sources/`. A model sees them too.
    The sources of a promoted claim have to exist."""
    ruling: Annotated[Ruling, BeforeValidator(lambda text: text.lower() if isinstance(text, str) else text)]
    """What the judge decided."""
    promoted_to: str | list[str] = []
    """Links to the notes that the claim became."""


class _Capture(BaseModel):
    candidates: list[Candidate]


class Label(BaseModel):
    capture: Text
    """The capture's name, or its path if two share a name."""
    candidate: Text
    """The candidate's id."""
    supported: bool
    """Whether its sources support the claim."""
    labelled_by: Actor
    """A `name` and a `kind`, as for the judge."""


@dataclass(frozen=True)
class EditorialRecord:
    about: About
    # The notes, by their paths in the vault. Captures are included, without their `candidates` field.
    notes: Mapping[str, Note]
    links: Links
    captures: Mapping[str, list[Candidate]]
    # The text of each quoted source, by its name as `source_name` spells it.
    sources: Mapping[str, str]
    # By capture and candidate id.
    labels: Mapping[tuple[str, str], Label]


def source_name(written: str) -> str:
    return unicodedata.normalize("NFC", written).replace("\\", "/").removeprefix("./").removeprefix(SOURCES)


class _RecordReader:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.problems = Problems()
        paths = list(filter(_belongs_to_record, list_files(folder)))
        if ABOUT not in paths:
            raise InputError(Problem(f"is not a judgment record: it has no {ABOUT}", str(folder)))
        self.files: dict[str, bytes] = {}
        for path, data in read_files(folder, paths).items():
            # macOS stores accents in file names decomposed.
            name = unicodedata.normalize("NFC", path)
            if name in self.files or not is_safe_path(name):
                self.problems.append(Problem("has a name that is not portable; rename it", self.name(path)))
            self.files[name] = data
        self.notes: dict[str, Note] = {}
        self.captures: dict[str, list[Candidate]] = {}
        self.sources: dict[str, str] = {}

    def name(self, path: str) -> str:
        return str(self.folder / path)

    def read_vault(self) -> None:
        for path in sorted(path for path in self.files if path.startswith(VAULT)):
            with self.problems.collect():
                note, frontmatter = read_note(self.files.pop(path), self.name(path))
                if "candidates" in note.fields or str(note.fields.get("type")).lower() == "capture":
                    self.captures[path.removeprefix(VAULT)] = self.candidates(frontmatter)
                    del note.fields["candidates"]
                elif not note.fields and _STRAY_CANDIDATES.search(note.body) and "```" not in note.body:
                    cure = "frontmatter has to start the file, between two lines of ---"
                    raise InputError(frontmatter.problem(f"has candidates in its body; {cure}"))
                self.notes[path.removeprefix(VAULT)] = note

    def candidates(self, frontmatter: Frontmatter) -> list[Candidate]:
        candidates = frontmatter.parse(_Capture).candidates
        ids, contents = set(), set()
        for index, candidate in enumerate(candidates):
            place = ("candidates", index)
            for number, quote in enumerate(candidate.quotes):
                quote.source = source_name(quote.source)
                if candidate.ruling == "promote" and not self.read_source(quote.source):
                    message = f"the source {quote.source!r} of a promoted claim is not in {SOURCES}"
                    self.problems.append(frontmatter.problem(message, (*place, "quotes", number, "source")))
            content = content_hash(candidate)
            if candidate.id in ids or content in contents:
                what = f"the id {candidate.id!r}" if candidate.id in ids else "the claim and quotes"
                self.problems.append(frontmatter.problem(f"repeats {what} of an earlier candidate", place))
            ids.add(candidate.id)
            contents.add(content)
        return candidates

    def read_source(self, name: str) -> bool:
        if (data := self.files.pop(SOURCES + name, None)) is not None:
            self.sources[name] = ""
            with self.problems.collect():
                # Keep only the body. The frontmatter was added by an archiver or a verifier, and is not the
                # source's.
                self.sources[name] = read_note(data, self.name(SOURCES + name))[0].body
        return name in self.sources

    def labels(self, links: Links) -> dict[tuple[str, str], Label]:
        labels: dict[tuple[str, str], Label] = {}
        vault_is_whole = not self.problems
        with self.problems.collect():
            for row in read_rows(self.files.get(SUPPORT, b""), self.name(SUPPORT)):
                with self.problems.collect():
                    label = row.parse(Label)
                    if not vault_is_whole:
                        continue  # Its capture may be one of the notes that could not be read.
                    key = (self.capture_of(label, row, links), label.candidate)
                    if labels.setdefault(key, label) is not label:
                        raise InputError(row.problem("is a second label for one candidate; keep one of them"))
        return labels

    def capture_of(self, label: Label, row: Document, links: Links) -> str:
        target = next(iter(named_targets(label.capture)), "").removeprefix(VAULT)
        found = sorted({path for path in links.matches(target, "") if path in self.captures})
        found = [path for path in found if fold(path) == target] or found
        if len(found) != 1:
            cause = f"could be {' or '.join(found[:2])}" if found else "is not a capture in the vault"
            raise InputError(row.problem(f"{label.capture!r} {cause}", ("capture",)))
        if all(candidate.id != label.candidate for candidate in self.captures[found[0]]):
            raise InputError(row.problem(f"{found[0]} has no candidate {label.candidate!r}", ("candidate",)))
        return found[0]


def _belongs_to_record(path: str) -> bool:
    is_note = path.startswith(VAULT) and path.lower().endswith(".md")
    return is_note or path.startswith(SOURCES) or path in (ABOUT, SUPPORT)


def content_hash(candidate: Candidate) -> str:
    """The hash of what a model sees of a candidate. It covers neither the id nor the ruling."""
    return sha256(json_line([candidate.claim, [[quote.text, quote.source] for quote in candidate.quotes]]))


def load_record(folder: Path) -> EditorialRecord:
    """Reads the record in `folder`, or raises an `InputError` with every problem in it."""
    reader = _RecordReader(folder)
    reader.read_vault()
    links = Links(reader.notes)
    labels = reader.labels(links)
    with reader.problems.collect():
        about = read_json(reader.files[ABOUT], reader.name(ABOUT)).parse(About)
    if not reader.problems and not reader.captures:
        reader.problems.append(
            Problem(f"no note in {VAULT} has `candidates` in its frontmatter", str(folder))
        )
    reader.problems.refuse()
    return EditorialRecord(about, reader.notes, links, reader.captures, reader.sources, labels)
