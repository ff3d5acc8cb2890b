"""Which earlier commands of its file a theorem needs, for its statement and for its proof.

This goes by names and so takes too much rather than too little. A check of the core shows whether it
took enough.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from leanref.catalog.lexer import IDENTIFIER, words
from leanref.catalog.scanner import DECLARATIONS, MODULE_DOC, NOTATIONS, SETTINGS, THEOREMS, Command, Source
from leanref.catalog.theorem import proof_start, type_start
from leanref.lean.header import name_parts


class Role(Enum):
    NAMED = auto()  # Needed only where it is named.
    ELABORATION = auto()  # Works unnamed, in statements too: an instance, a macro's rules.
    AUTOMATION = auto()  # Works unnamed, in tactics: a `simp` lemma.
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
_UNFINISHED = re.compile(words("sorry", "admit"))
_BOUND = re.compile(r"[({⦃]([^:(){}⦃⦄\[\]]*)")
_EQUALS = re.compile(r"\s[=↔]\s")
_RELATION = re.compile(r"(?<=\s)[∈≤<⊆⊂~∣≈≡]\S*")
_TURNED = str.maketrans("∉≥>", "∈≤<")
_SIZES = {"size", "length"}
_DECIDING = {"if", "ite", "dite", "decide", "filter", "countP", "all", "any", "Bool", "Decidable"}
_STRING = re.compile(r'" +"')


@dataclass(eq=False)
class Unit:
    """A command, or a whole `mutual` block."""

    commands: list[Command]
    role: Role
    # What it names; and, among those, the definitions that it is about.
    uses: set["Unit"] = field(default_factory=set)
    subjects: set["Unit"] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    # Whether it runs tactics that use `simp` lemmas: in the open, or to prove that an index is in range.
    automates: bool = False
    indexes: bool = False
    # The settings in force at it.
    settings: tuple["Unit", ...] = ()

    @property
    def start(self) -> int:
        return self.commands[0].outer_start

    @property
    def end(self) -> int:
        return self.commands[-1].end

    @property
    def is_theorem(self) -> bool:
        return all(command.keyword in {*THEOREMS, "alias"} for command in self.commands)


class Needs:
    def __init__(self, source: Source, target: Command, proof: int) -> None:
        self.source = source
        self.units = list(self._units(target))
        self._declared: dict[str, list[tuple[tuple[str, ...], Unit]]] = {}
        self._tokens: list[tuple[str, Unit]] = []
        self._opened: set[str] = set()
        statement, whole = Unit([target], Role.NAMED), Unit([target], Role.NAMED)
        self._link(statement, whole)
        self._read(statement, proof)
        self._read(whole, target.end)

        everything = self._closure({statement, whole}, whole=True)
        # A setting that only the proof needs would still be in force at the statement, so it is shown too.
        shown = self._closure({statement, *everything.intersection(statement.settings)}, whole=False)
        self.for_statement = shown - {statement}
        self.for_proof = self._closure(everything | shown, whole=True) - shown - {whole}

    def _units(self, target: Command) -> Iterator[Unit]:
        block: list[Command] = []
        for command in self.source.commands:
            if command is target:
                return
            if block or (command.keyword == "mutual" and command is not target.parent):
                block.append(command)
                if command.keyword == "end":
                    roles = {self._role(member) for member in block}
                    yield Unit(
                        block, next(r for r in (Role.ELABORATION, Role.AUTOMATION, Role.NAMED) if r in roles)
                    )
                    block = []
            elif command.keyword != "mutual" and not _WITHOUT_EFFECT.fullmatch(command.keyword):
                yield Unit([command], self._role(command))

    def _role(self, command: Command) -> Role:
        keyword = command.keyword
        attributes = self.source.masked[command.start : command.keyword_start]
        if keyword in ("namespace", "section", "end"):
            return Role.SCOPE
        if keyword in SETTINGS:
            return Role.SETTING
        if keyword == "attribute":
            attributes = self.source.code(command).partition("]")[0]
        if keyword in _ELABORATING or (
            _ELABORATING_ATTRIBUTE.search(attributes) and (keyword == "attribute" or "instance" in attributes)
        ):
            return Role.ELABORATION
        if keyword in THEOREMS or keyword == "alias":
            bare = not self.source.has_attributes(command) or _ONLY_DEPRECATED.match(attributes)
            return Role.NAMED if bare else Role.AUTOMATION
        if keyword in DECLARATIONS or keyword in NOTATIONS or keyword == "mutual":
            return Role.AUTOMATION if _GENERATING_ATTRIBUTE.search(attributes) else Role.NAMED
        return Role.AUTOMATION

    def _link(self, *targets: Unit) -> None:
        """Goes through the file in order, so that each unit can use only those before it."""
        openers: dict[int, Unit] = {}
        settings: list[Unit] = []
        for unit in (*self.units, *targets):
            first = unit.commands[0]
            around = {id(scope) for scope in first.scopes()}
            settings = [s for s in settings if not s.commands[0].parent or id(s.commands[0].parent) in around]
            if first.keyword == "end":
                closed = list(first.scopes())[: max(1, len(name_parts(first.written_name)))]
                for opener in self._closed_by(first, closed, openers):
                    opener.uses.add(unit)
                    unit.uses.add(opener)
                continue
            unit.uses |= {openers[scope] for scope in around if scope in openers}
            if unit.role is Role.SCOPE:
                openers[id(first)] = unit
                continue
            unit.settings = tuple(settings)
            if unit not in targets:
                self._read(unit, unit.end)
                self._declare(unit)
            if unit.role is Role.SETTING:
                settings.append(unit)

    @staticmethod
    def _closed_by(end: Command, scopes: list[Command], openers: dict[int, Unit]) -> Iterator[Unit]:
        parts = max(1, len(name_parts(end.written_name)))
        for scope in scopes:
            if parts > 0 and id(scope) in openers:
                yield openers[id(scope)]
            parts -= max(1, len(name_parts(scope.written_name)))

    def _declare(self, unit: Unit) -> None:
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
                    unit.role = Role.ELABORATION

    def _read(self, unit: Unit, end: int) -> None:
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
            unit.automates |= bool(_AUTOMATION.search(source.masked, command.keyword_end, stop))
            unit.indexes |= _has_unproved_index(source.masked[command.keyword_end : stop])
            if unit.role in (Role.ELABORATION, Role.AUTOMATION):
                head = proof_start(source, command) if command.keyword in DECLARATIONS else None
                about = self._resolve(unit, command, head or stop)
                unit.subjects |= {other for other in about if not other.is_theorem}

    def _resolve(self, unit: Unit, command: Command, end: int) -> set[Unit]:
        """The earlier units that the text of a command, up to `end`, may refer to."""
        source, found = self.source, set()
        own = tuple(name_parts(command.name)[:-1]) if command.name else command.namespace
        code = source.masked[command.outer_start : end]
        unit.names.update(_RELATION.findall(code.translate(_TURNED)))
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
        for token, other in self._tokens:
            if token in unit.names if IDENTIFIER.fullmatch(token) else token in code:
                found.add(other)
        return found

    def _closure(self, roots: set[Unit], *, whole: bool) -> set[Unit]:
        kept: set[Unit] = set()
        queue = list(roots)
        while queue:
            while queue:
                unit = queue.pop()
                if unit not in kept:
                    kept.add(unit)
                    queue += unit.uses
                    queue += (setting for setting in unit.settings if self._applies(setting, unit))
            queue = [u for u in self.units if u not in kept and self._works_unnamed(u, kept, whole)]
        return kept

    def _applies(self, setting: Unit, unit: Unit) -> bool:
        command = setting.commands[0]
        code = self.source.code(command)
        if (command.keyword == "variable" and "[" not in code) or (command.keyword == "open" and "(" in code):
            # One that only repeats a name, as `variable {α}` does, applies wherever that name is implied.
            names = {name for group in _BOUND.findall(code) for name in group.split()}
            return bool(names & unit.names) or (command.keyword == "variable" and ":" not in code)
        return True

    def _works_unnamed(self, unit: Unit, kept: set[Unit], whole: bool) -> bool:
        if unit.role not in (Role.ELABORATION, Role.AUTOMATION):
            return False
        if (unit.subjects and not unit.subjects & kept) or self._rests_on_sorry(unit):
            return False
        if whole or (unit.role is Role.ELABORATION and not any(used.is_theorem for used in unit.uses)):
            return True
        # It would put proofs into the prompt, so there has to be a sign that the statement needs it.
        later = [other for other in kept if other.start > unit.start and other.role is not Role.SCOPE]
        head, *arguments = self._conclusion(unit) or [""]
        if unit.role is Role.AUTOMATION:
            if any(
                other.is_theorem and other.automates and other.end <= self.units[-1].end for other in later
            ):
                return True  # A lemma is in the context with its proof, which may use any.
            about_size = bool(_SIZES & {head, *arguments})
            later = [other for other in later if other.automates or (about_size and other.indexes)]
        if not later or not unit.subjects <= kept:
            return False
        shown = _SIZES.union(*(other.names for other in (kept if unit.role is Role.AUTOMATION else later)))
        if unit.role is Role.AUTOMATION:
            matches = all if unit.is_theorem else any
            return bool(head) and matches(name in shown for name in (head, *arguments))
        if head.startswith("Decidable") and head != "DecidableEq":
            decided = {name for other in later if other.names & _DECIDING for name in other.names}
            return any(name in decided for name in arguments)
        if head == "Trans":
            return "calc" in shown
        return bool(unit.subjects) or head in shown or any(name in shown for name in arguments)

    def _conclusion(self, unit: Unit) -> list[str]:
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
        relations = [] if unit.is_theorem else _RELATION.findall(source.masked, start, end)
        return [name for name in names if len(name) > 2 and name not in bound and name != "fun"] + relations

    def _rests_on_sorry(self, unit: Unit) -> bool:
        if not _UNFINISHED.search(self.source.masked, 0, unit.end):
            return False
        seen, queue = {unit}, [unit]
        for current in queue:
            if _UNFINISHED.search(self.source.masked, current.start, current.end):
                return True
            queue += current.uses - seen
            seen |= current.uses
        return False


def _names_a_proof(parts: list[str], namespace: tuple[str, ...]) -> bool:
    """In a statement, `t.insert` is the function, though there may be a theorem `Ordered.insert`."""
    if "_" in parts[-1] or not namespace:
        return True
    return len(parts) > 1 and (parts[0].startswith("h") or parts[-2] == namespace[-1])


def _has_unproved_index(code: str) -> bool:
    """Whether there is an `xs[i]` for which no hypothesis speaks of the size of `xs`."""
    code = _ASCRIPTION.sub(r"\1", code)
    return any(all(f"{xs}.{size}" not in code for size in _SIZES) for xs in _CHECKED_INDEX.findall(code))
