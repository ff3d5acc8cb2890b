"""Chooses which earlier commands of its file a theorem needs, for its statement and for its proof.

No analysis can be sure of that, because a tactic can use a lemma and leave no trace of it. So there are
several widths, each of which takes more commands, and a check of the core shows whether one took enough.
"""

import re
from enum import IntEnum, auto

from leanref.catalog.drafting.outline import RELATION, SIZES, CommandGroup, CommandRole, Outline
from leanref.syntax.lexer import UNFINISHED, words
from leanref.syntax.scanner import DECLARATIONS, NOTATIONS
from leanref.syntax.theorem import proof_start, type_start

_BOUND = re.compile(r"[({⦃]([^:(){}⦃⦄\[\]]*)")
_EQUALS = re.compile(r"\s[=↔]\s")
_DECIDING = {"if", "ite", "dite", "decide", "filter", "countP", "all", "any", "Bool", "Decidable"}
_TACTICS = re.compile(words("by", "termination_by"))


class Width(IntEnum):
    COMPILED = auto()  # What Lean says is used.
    NAMED = auto()  # Also what names in the text may refer to, and what can act without being named.
    DEFINITIONS = auto()  # Also everything that is not a theorem.
    ALL = auto()


class Needs:
    def __init__(self, outline: Outline, task: Width, proof: Width) -> None:
        self.source, self.units = outline.source, outline.units
        statement, whole = outline.statement, outline.whole
        self._unsound = self._resting_on_sorry()
        everything = self._closure({statement, whole}, proof, whole=True)
        # A setting that only the proof needs would still be in force at the statement, so it is shown too.
        shown = self._closure({statement, *everything.intersection(statement.settings)}, task, whole=False)
        self.for_statement = shown - {statement}
        self.for_proof = self._closure(everything | shown, proof, whole=True) - shown - {whole}

    def _closure(self, roots: set[CommandGroup], width: Width, *, whole: bool) -> set[CommandGroup]:
        kept: set[CommandGroup] = set()
        queue = list(roots)
        if width >= Width.DEFINITIONS:
            sound = (u for u in self.units if u.role is not CommandRole.SCOPE and u not in self._unsound)
            queue += (unit for unit in sound if width is Width.ALL or not unit.is_theorem)
        works_unnamed = self._has_effect if width is Width.COMPILED else self._works_unnamed
        while queue:
            while queue:
                unit = queue.pop()
                if unit not in kept:
                    kept.add(unit)
                    queue += unit.requires
                    queue += unit.uses if width > Width.COMPILED else ()
                    queue += (setting for setting in unit.settings if self._applies(setting, unit))
            queue = [u for u in self.units if u not in kept and works_unnamed(u, kept, whole)]
        return kept

    def _has_effect(self, unit: CommandGroup, kept: set[CommandGroup], whole: bool) -> bool:
        """Whether a command that leaves no trace in a term, such as `attribute`, affects the `kept` ones."""
        if unit.role not in (CommandRole.ELABORATION, CommandRole.AUTOMATION) or unit in self._unsound:
            return False
        if unit.declares and unit.commands[0].keyword not in NOTATIONS:
            return False
        about = {other for other in unit.requires if other.role is not CommandRole.SCOPE}
        if about and not about & kept:
            return False
        if whole or unit.role is CommandRole.ELABORATION:
            return True
        later = (other for other in kept if other.start > unit.start and other.declares)
        return about <= kept and any(
            self.source.has_attributes(other.commands[0])
            or _TACTICS.search(self.source.masked, other.start, other.end)
            for other in later
        )

    def _applies(self, setting: CommandGroup, unit: CommandGroup) -> bool:
        command = setting.commands[0]
        code = self.source.code(command)
        if (command.keyword == "variable" and "[" not in code) or (command.keyword == "open" and "(" in code):
            # A `variable` with no type, such as `variable {α}`, always applies, since a command can use that
            # variable without naming it.
            names = {name for group in _BOUND.findall(code) for name in group.split()}
            return bool(names & unit.names) or (command.keyword == "variable" and ":" not in code)
        return True

    def _works_unnamed(self, unit: CommandGroup, kept: set[CommandGroup], whole: bool) -> bool:
        """Guesses whether the `kept` commands use an instance or a `simp` lemma without naming it."""
        if unit.role not in (CommandRole.ELABORATION, CommandRole.AUTOMATION):
            return False
        if (unit.subjects and not unit.subjects & kept) or unit in self._unsound:
            return False
        if whole or (unit.role is CommandRole.ELABORATION and not any(used.is_theorem for used in unit.uses)):
            return True
        # Keeping this command would put proofs into the prompt, so require a sign that the task needs it.
        later = [other for other in kept if other.start > unit.start and other.role is not CommandRole.SCOPE]
        head, *arguments = self._conclusion(unit) or [""]
        if unit.role is CommandRole.AUTOMATION:
            if any(
                other.is_theorem and other.automates and other.end <= self.units[-1].end for other in later
            ):
                return True  # The context shows a lemma with its proof, which may use any `simp` lemma.
            about_size = bool(SIZES & {head, *arguments})
            later = [other for other in later if other.automates or (about_size and other.indexes)]
        if not later or not unit.subjects <= kept:
            return False
        shown = SIZES.union(
            *(other.names for other in (kept if unit.role is CommandRole.AUTOMATION else later))
        )
        if unit.role is CommandRole.AUTOMATION:
            matches = all if unit.is_theorem else any
            return bool(head) and matches(name in shown for name in (head, *arguments))
        if head.startswith("Decidable") and head != "DecidableEq":
            decided = {name for other in later if other.names & _DECIDING for name in other.names}
            return any(name in decided for name in arguments)
        if head == "Trans":
            return "calc" in shown
        return bool(unit.subjects) or head in shown or any(name in shown for name in arguments)

    def _conclusion(self, unit: CommandGroup) -> list[str]:
        """The functions and types in what a declaration concludes, or on the left of its equation."""
        source, command = self.source, unit.commands[0]
        start, end = command.keyword_end, command.end
        bound = set()
        if command.keyword in DECLARATIONS:
            end = proof_start(source, command) or end
            start = type_start(source, command)
            bound = {n for g in _BOUND.findall(source.masked, command.name_end, start) for n in g.split()}
            if unit.is_theorem and (equals := _EQUALS.search(source.masked, start, end)):
                end = equals.start()
        names = (parts[-1] for _, parts in source.identifiers(start, end))
        relations = [] if unit.is_theorem else RELATION.findall(source.masked, start, end)
        return [name for name in names if len(name) > 2 and name not in bound and name != "fun"] + relations

    def _resting_on_sorry(self) -> set[CommandGroup]:
        """The commands that depend on a `sorry` or an axiom of the file.

        They would make the whole reference fail, so they are kept only where something uses them.
        """
        found: set[CommandGroup] = set()
        for unit in self.units:
            if (
                unit.is_assumed
                or UNFINISHED.search(self.source.masked, unit.start, unit.end)
                or not found.isdisjoint(unit.uses | unit.requires)
            ):
                found.add(unit)
        return found
