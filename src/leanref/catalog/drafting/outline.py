"""Outlines the commands before a theorem, and works out which of them each one uses.

The evidence is the names in the text and, if the file was built, what Lean reports.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from leanref.catalog.drafting.compiled import Compiled
from leanref.syntax.header import name_parts
from leanref.syntax.lexer import IDENTIFIER, words
from leanref.syntax.scanner import DECLARATIONS, MODULE_DOC, NOTATIONS, SETTINGS, THEOREMS, Command, Source
from leanref.syntax.theorem import proof_start


class CommandRole(Enum):
    NAMED = auto()  # Needed only where it is named.
    ELABORATION = auto()  # Acts without being named, even in statements: an instance, a macro's rules.
    AUTOMATION = auto()  # Acts without being named, but only in tactics: a `simp` lemma.
    SETTING = auto()
    SCOPE = auto()


_WITHOUT_EFFECT = re.compile(
    rf"#.*|{re.escape(MODULE_DOC)}|example|\w+_wanted|assert_\w+|add_decl_doc|library_note\w*|recommended_\w+"
)
_ELABORATING = frozenset({"instance", "deriving", "export", "unif_hint", "macro_rules", "elab_rules"})
_ELABORATING_ATTRIBUTE = re.compile(
    words("instance", "default_instance", r"\w*reducible", "coe", "match_pattern", "macro", r"\w+_elab")
)
_GENERATING_ATTRIBUTE = re.compile(words("to_additive", "simps!?", "mk_iff", "tactic", r"\w+_eliminator"))
_ONLY_DEPRECATED = re.compile(r"\s*@\[deprecated[^,\]]*\]\s*")
_AUTOMATION = re.compile(words(r"simp\w*", "grind", "aesop", "norm_num", "termination_by"))
_CHECKED_INDEX = re.compile(r"(\([^()]*\)|[\w.]{1,80}|\))\[[^\[\]]*\](?![!?'])")
_ASCRIPTION = re.compile(r"\((\w+) : [^()]*\)")
RELATION = re.compile(r"(?<=\s)[∈≤<⊆⊂~∣≈≡]\S*")
_CANONICAL_RELATIONS = str.maketrans("∉≥>", "∈≤<")
SIZES = {"size", "length"}
_STRING = re.compile(r'" +"')


@dataclass(eq=False)
class CommandGroup:
    """A command, or a whole `mutual` block. The code calls one of these a unit."""

    commands: list[Command]
    role: CommandRole
    # What it cannot do without: its scopes, its notation, and all that Lean says it uses.
    requires: set["CommandGroup"] = field(default_factory=set)
    # `uses` has the units that its names may refer to. `subjects` has the definitions among those that its
    # statement is about.
    uses: set["CommandGroup"] = field(default_factory=set)
    subjects: set["CommandGroup"] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    # Whether it runs tactics that use `simp` lemmas: explicitly (`automates`), or implicitly to prove that an
    # index is in range (`indexes`).
    automates: bool = False
    indexes: bool = False
    # The `open`, `variable` and similar commands that are in force at this point.
    settings: tuple["CommandGroup", ...] = ()
    # As Lean reports them: the names that it declares, and whether one is an axiom or has a `sorry`.
    declares: tuple[str, ...] = ()
    is_assumed: bool = False

    @property
    def start(self) -> int:
        return self.commands[0].outer_start

    @property
    def end(self) -> int:
        return self.commands[-1].end

    @property
    def is_theorem(self) -> bool:
        return all(command.keyword in {*THEOREMS, "alias"} for command in self.commands)


class Outline:
    """The commands before `target`, each linked to those that it uses.

    `compiled` is the source as Lean built it, and `constant` is the theorem's name there.
    """

    def __init__(
        self, source: Source, target: Command, proof: int, compiled: Compiled | None, constant: str
    ) -> None:
        self.source = source
        self.units = list(self._units(target))
        self._starts = [unit.start for unit in self.units]
        self._declared: dict[str, list[tuple[tuple[str, ...], CommandGroup]]] = {}
        self._tokens: list[tuple[str, CommandGroup]] = []
        self._opened: set[str] = set()
        # The theorem without its proof, and with it.
        self.statement, self.whole = (
            CommandGroup([target], CommandRole.NAMED),
            CommandGroup([target], CommandRole.NAMED),
        )
        self._link(self.statement, self.whole)
        self._read(self.statement, proof)
        self._read(self.whole, target.end)
        if compiled:
            self._link_compiled(compiled, constant, proof)

    def _link_compiled(self, compiled: Compiled, constant: str, proof: int) -> None:
        def units_of(names: Iterable[str], limit: int) -> set[CommandGroup]:
            return {unit for at in compiled.declared_before(names, limit) if (unit := self.unit_at(at))}

        for unit in self.units:
            declared = compiled.declared(unit.start, unit.end)
            used = (name for one in declared for name in (*one.in_type, *one.in_body))
            unit.requires |= units_of([*used, *compiled.mentioned(unit.start, unit.end)], unit.start)
            unit.is_assumed = any(one.is_assumed for one in declared)
            unit.declares = tuple(one.user_name for one in declared)
        target = self.whole.commands[0]
        in_type = compiled.constants[constant].in_type
        for unit, names, end in ((self.statement, in_type, proof), (self.whole, [constant], target.end)):
            unit.requires |= units_of([*names, *compiled.mentioned(target.keyword_start, end)], unit.start)

    def unit_at(self, offset: int) -> CommandGroup | None:
        index = bisect_right(self._starts, offset) - 1
        return self.units[index] if index >= 0 and offset < self.units[index].end else None

    def _units(self, target: Command) -> Iterator[CommandGroup]:
        block: list[Command] = []
        for command in self.source.commands:
            if command is target:
                return
            if block or (command.keyword == "mutual" and command is not target.parent):
                block.append(command)
                if command.keyword == "end":
                    roles = {self._role(member) for member in block}
                    yield CommandGroup(
                        block,
                        next(
                            r
                            for r in (CommandRole.ELABORATION, CommandRole.AUTOMATION, CommandRole.NAMED)
                            if r in roles
                        ),
                    )
                    block = []
            elif command.keyword != "mutual" and not _WITHOUT_EFFECT.fullmatch(command.keyword):
                yield CommandGroup([command], self._role(command))

    def _role(self, command: Command) -> CommandRole:
        keyword = command.keyword
        attributes = self.source.masked[command.start : command.keyword_start]
        if keyword in ("namespace", "section", "end"):
            return CommandRole.SCOPE
        if keyword in SETTINGS:
            return CommandRole.SETTING
        if keyword == "attribute":
            attributes = self.source.code(command).partition("]")[0]
        if keyword in _ELABORATING or (
            _ELABORATING_ATTRIBUTE.search(attributes) and (keyword == "attribute" or "instance" in attributes)
        ):
            return CommandRole.ELABORATION
        if keyword in THEOREMS or keyword == "alias":
            bare = not self.source.has_attributes(command) or _ONLY_DEPRECATED.match(attributes)
            return CommandRole.NAMED if bare else CommandRole.AUTOMATION
        if keyword in DECLARATIONS or keyword in NOTATIONS or keyword == "mutual":
            return CommandRole.AUTOMATION if _GENERATING_ATTRIBUTE.search(attributes) else CommandRole.NAMED
        return CommandRole.AUTOMATION

    def _link(self, *targets: CommandGroup) -> None:
        """Goes through the file in order, so that each unit can use only those before it."""
        openers: dict[int, CommandGroup] = {}
        settings: list[CommandGroup] = []
        for unit in (*self.units, *targets):
            first = unit.commands[0]
            around = {id(scope) for scope in first.scopes()}
            settings = [s for s in settings if not s.commands[0].parent or id(s.commands[0].parent) in around]
            if first.keyword == "end":
                closed = list(first.scopes())[: max(1, len(name_parts(first.written_name)))]
                for opener in self._closed_by(first, closed, openers):
                    opener.requires.add(unit)
                    unit.requires.add(opener)
                continue
            unit.requires |= {openers[scope] for scope in around if scope in openers}
            if unit.role is CommandRole.SCOPE:
                openers[id(first)] = unit
                continue
            unit.settings = tuple(settings)
            if unit not in targets:
                self._read(unit, unit.end)
                self._declare(unit)
            if unit.role is CommandRole.SETTING:
                settings.append(unit)

    @staticmethod
    def _closed_by(
        end: Command, scopes: list[Command], openers: dict[int, CommandGroup]
    ) -> Iterator[CommandGroup]:
        parts = max(1, len(name_parts(end.written_name)))
        for scope in scopes:
            if parts > 0 and id(scope) in openers:
                yield openers[id(scope)]
            parts -= max(1, len(name_parts(scope.written_name)))

    def _declare(self, unit: CommandGroup) -> None:
        source = self.source
        for command in unit.commands:
            code = source.masked[command.keyword_end : command.end]
            names = [command.name] if command.name else []
            if not names and command.keyword in ("alias", "syntax", "declare_syntax_cat"):
                found = IDENTIFIER.findall(code.partition(":=")[0].partition('"')[0].partition(" : ")[0])
                names = [".".join((*command.namespace, name)) for name in found]
            for name in names:
                *namespace, last = name_parts(name)
                self._declared.setdefault(last, []).append((tuple(namespace), unit))
            if command.keyword in NOTATIONS and command.keyword not in _ELABORATING:
                literals = _STRING.finditer(source.masked, command.keyword_end, command.end)
                arrow = source.masked.find("=>", command.keyword_end, command.end) % (len(source.text) + 1)
                tokens = [
                    source.text[m.start() + 1 : m.end() - 1].strip() for m in literals if m.end() <= arrow
                ]
                if tokens:
                    self._tokens.append((max(tokens, key=len), unit))
                elif command.keyword != "declare_syntax_cat":
                    unit.role = CommandRole.ELABORATION

    def _read(self, unit: CommandGroup, end: int) -> None:
        source = self.source
        for command in unit.commands:
            for opening in (command, *command.prefixes):
                if opening.keyword in ("open", "export"):
                    self._opened.update(
                        p for _, ps in source.identifiers(opening.start, opening.end) for p in ps
                    )
        for command in unit.commands:
            stop = min(end, command.end)
            unit.uses |= self._resolve(unit, command, stop)
            unit.requires |= self._notations(unit, command, stop)
            # Lean looks up a notation's names only where it is used, so it reports none of them here.
            if command.keyword in NOTATIONS:
                unit.requires |= unit.uses
            unit.automates |= bool(_AUTOMATION.search(source.masked, command.keyword_end, stop))
            unit.indexes |= _has_unproved_index(source.masked[command.keyword_end : stop])
            if unit.role in (CommandRole.ELABORATION, CommandRole.AUTOMATION):
                head = proof_start(source, command) if command.keyword in DECLARATIONS else None
                about = self._resolve(unit, command, head or stop)
                unit.subjects |= {other for other in about if not other.is_theorem}

    def _resolve(self, unit: CommandGroup, command: Command, end: int) -> set[CommandGroup]:
        """The earlier units that the text of a command, up to `end`, may refer to."""
        source, found = self.source, set()
        own = tuple(name_parts(command.name)[:-1]) if command.name else command.namespace
        code = source.masked[command.outer_start : end]
        unit.names.update(RELATION.findall(code.translate(_CANONICAL_RELATIONS)))
        for offset, parts in source.identifiers(command.outer_start, end):
            if command.name and command.keyword_start <= offset < command.name_end:
                continue
            unit.names.update(parts)
            for index, part in enumerate(parts):
                is_field = index > 0 or source.masked[offset - 1 : offset] == "."
                for namespace, other in self._declared.get(part, ()):
                    if (
                        other.is_theorem
                        and end < command.end
                        and not _names_a_proof(parts[: index + 1], namespace)
                    ):
                        continue
                    visible = namespace in (own[: len(namespace)], command.namespace[: len(namespace)])
                    if is_field:
                        visible = bool(namespace) or parts[0] == "_root_"
                    if visible or (
                        namespace and (namespace[-1] in self._opened or namespace[-1] in unit.names)
                    ):
                        found.add(other)
        # Within a type's namespace, its constructors and fields need no prefix.
        if command.keyword not in SETTINGS:
            for length, part in enumerate(own):
                found |= {other for space, other in self._declared.get(part, ()) if space == own[:length]}
        return found | self._notations(unit, command, end)

    def _notations(self, unit: CommandGroup, command: Command, end: int) -> set[CommandGroup]:
        code = self.source.masked[command.outer_start : end]
        return {
            other
            for token, other in self._tokens
            if (token in unit.names if IDENTIFIER.fullmatch(token) else token in code)
        }


def _names_a_proof(parts: list[str], namespace: tuple[str, ...]) -> bool:
    """Guesses whether a name in a statement means a theorem.

    For example, `t.insert` means the function, even if there is also a theorem `Ordered.insert`.
    """
    if "_" in parts[-1] or not namespace:
        return True
    return len(parts) > 1 and (parts[0].startswith("h") or parts[-2] == namespace[-1])


def _has_unproved_index(code: str) -> bool:
    """Whether there is an `xs[i]` for which no hypothesis speaks of the size of `xs`."""
    code = _ASCRIPTION.sub(r"\1", code)
    return any(all(f"{xs}.{size}" not in code for size in SIZES) for xs in _CHECKED_INDEX.findall(code))
