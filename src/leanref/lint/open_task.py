"""Builds the variants of a task's text that lint has Lean try."""

from collections.abc import Sequence

from leanref.lean.examples import after_header
from leanref.syntax.scanner import DECLARATIONS, THEOREMS, Source
from leanref.syntax.theorem import proof_start

# The suffix that is added to a theorem's name, so that the driver can find the statement to examine.
PROBED = "_probed_by_leanref"


class OpenTask:
    """A task whose last declaration (`goal`) is to be proved.

    The variants leave out any proof that it has.
    """

    def __init__(self, text: str) -> None:
        self.source = source = Source(text)
        declared = (one for one in reversed(source.commands) if one.keyword in {*DECLARATIONS, "example"})
        self.goal = goal = next(declared, None)
        asks_for_proof = goal and goal.keyword in {*THEOREMS, "example"}
        self._proof = proof_start(source, goal) if goal and asks_for_proof else None

    @property
    def asks_for_proof(self) -> bool:
        return self._proof is not None

    def importing(self, modules: Sequence[str]) -> "OpenTask":
        return OpenTask(after_header(self.source.text, " ".join(f"import {module}" for module in modules)))

    def command(self, proof: str, suffix: str = "") -> str:
        """The theorem with this tactic proof, and with `suffix` after its name."""
        goal, text = self.goal, self.source.text
        assert goal
        name_end = goal.name_end or goal.keyword_end
        name, statement = text[goal.keyword_start : name_end], text[name_end : self._proof]
        if goal.written_name:
            name = f"{name[:-1]}{suffix}»" if name.endswith("»") else name + suffix
        elif suffix == PROBED:
            # Lean keeps no `example`. A `def` is kept, and likewise takes only the variables that it uses.
            name = f"def task{suffix}"
        indented = "".join(f"  {line}\n" for line in proof.split("\n"))
        return f"{name}{statement}:= by\n{indented}"

    def solution(self, proof: str) -> str:
        assert self.goal
        return self.source.text[: self.goal.keyword_start] + self.command(proof)

    def stated(self) -> str:
        """The task with `sorry` as its proof, no attributes, and `PROBED` added to the theorem's name."""
        goal, text = self.goal, self.source.text
        assert goal
        return text[: goal.start] + self.command("sorry", PROBED)

    def attempts(self, proofs: Sequence[str], heartbeats: int) -> tuple[str, list[range]]:
        """One text that tries each proof on its own copy of the theorem, and the lines of each copy.
        The copies have no attributes, or a failed one could serve the next as a `simp` lemma."""
        goal, source = self.goal, self.source
        assert goal
        lead = f"{source.text[goal.outer_start : goal.start]}set_option maxHeartbeats {heartbeats} in\n"
        modifiers = "".join(f"{word} " for word in source.modifiers(goal))
        parts, places, line = (
            [source.text[: goal.outer_start] + "\n"],
            [],
            source.line_of(goal.outer_start) + 1,
        )
        for number, proof in enumerate(proofs):
            parts.append(f"{lead}{modifiers}{self.command(proof, f'_attempt{number}')}  done\n")
            places.append(range(line, line := line + parts[-1].count("\n")))
        return "".join(parts), places
