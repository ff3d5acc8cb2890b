"""Defines all that a model is shown for one task, both as data and as a written instruction."""

import json
import re
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from leanref.files.hashing import json_line, sha256
from leanref.files.tree import Sha256
from leanref.tracks.judgment.note import Note

Family = Literal["agree", "outcome"]
Tier = Literal["t1", "t2"]
FAMILIES: tuple[Family, ...] = ("agree", "outcome")
TIERS: tuple[Tier, ...] = ("t1", "t2")

_QUESTIONS = {
    "agree": (
        "You are the editor of a vault of notes. The capture below offers candidate claims, in random order."
        " Rule on each: `promote` if it should become a note in the vault, and `decline` if not. Answer with"
        " a JSON object that maps every candidate's id to one of those two words."
    ),
    "outcome": (
        "You are the editor of a vault of notes. The claims below are about to become notes. Read them"
        ' against their archived sources. Answer `"promote_now"` if the sources support every claim, even'
        ' where a quote was damaged in copying, and `"hold_for_verification"` if a claim is not supported by'
        " its own source."
    ),
}
_VAULT = " The notes around this capture, if it has any, are in `/app/vault`."


def question(family: Family, tier: Tier) -> str:
    return _QUESTIONS[family] + (_VAULT if tier == "t2" else "")


class _Closed(BaseModel):
    """A model that refuses unknown fields, since one could carry a verdict past the check for leaks."""

    model_config = ConfigDict(extra="forbid")


class ShownQuote(_Closed):
    text: str
    source: str


class ShownCandidate(_Closed):
    id: str
    claim: str
    quotes: list[ShownQuote]


class ShownCapture(_Closed):
    frontmatter: dict[str, Any]
    body: str


class Prompt(_Closed):
    id: str
    track: Literal["judgment"] = "judgment"
    family: Family
    tier: Tier
    question: str
    capture: ShownCapture
    candidates: list[ShownCandidate]
    # The text of each archived source, by its name. Only tasks of the `outcome` family have any.
    sources: dict[str, str]
    # The hash of each nearby note, by its path. Only tasks of tier `t2` have any.
    vault: dict[str, Sha256]

    def digest(self) -> str:
        """The prompt's hash. It covers no gold, so trying answers against it reveals nothing."""
        return sha256(json_line(self.model_dump(exclude={"prompt_sha256"})))

    def row(self) -> dict[str, Any]:
        return {**self.model_dump(), "prompt_sha256": self.digest()}

    def response(self, answer: Any = None) -> dict[str, Any]:
        return {"id": self.id, "prompt_sha256": self.digest(), "attempt": 1, "answer": answer}

    def instruction(self) -> str:
        capture = Note(self.capture.frontmatter, self.capture.body).text()
        parts = [f"# {self.id}", self.question, "## Capture", _fenced(capture), "## Candidates"]
        for candidate in self.candidates:
            parts += [f"### {candidate.id}", _fenced(candidate.claim)]
            for quote in candidate.quotes:
                parts += [f"Quoted from {_name(quote.source)}:", _fenced(quote.text)]
        for name in sorted(self.sources):
            parts += [f"## Source {_name(name)}", _fenced(self.sources[name])]
        return "\n\n".join(parts) + "\n"

    def harbor_instruction(self) -> str:
        ending = "Write this JSON to `/output/answer.json`, with your answer in place of `null`:"
        return (
            f"{self.instruction()}\n## Your response\n\n{ending}\n\n{_fenced(json.dumps(self.response()))}\n"
        )


class PromptRow(Prompt):
    """A prompt as an export holds it."""

    prompt_sha256: Sha256


def _name(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def _fenced(text: str) -> str:
    """Puts text in a code block whose fence is longer than any run of backticks in the text."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.rstrip()}\n{fence}"
