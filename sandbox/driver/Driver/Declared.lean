import Driver.Declarations
/-! What did a file declare, and which of that is a hole? -/
open Lean
namespace Driver

/-- A declaration that is written in the file, as opposed to one that Lean generated. -/
structure Written where
  name : Name
  position : Position
  isExample : Bool := false

structure Declared where
  constants : Table Name ConstantInfo := {}
  written : Array Written := #[]

/-- Where each written declaration of a built module is. -/
def positionsIn (data : ModuleData) : Table Name Position :=
  let entries := ((data.entries.find? (·.1 == ``declRangeExt)).map (·.2)).getD #[]
  (unsafe (unsafeCast entries : Array (Name × DeclarationRanges))).foldl (init := {}) fun table (name, ranges) =>
    table.insert name ranges.selectionRange.pos

def isExampleName (name : Name) : Bool := name.eraseMacroScopes matches .str _ "_example"

/-- `position` is none for a constant that Lean generated.

The judge replays nothing unsafe. So of a written unsafe constant only the name is kept, and of a generated one,
such as the compiler's copy of a recursive definition, nothing. Nor is the macro kept that names examples. -/
def Declared.add (declared : Declared) (info : ConstantInfo) (position : Option Position) : Declared :=
  let name := info.name
  let isUnsafe := info.isUnsafe || info.isPartial
  let isOurMacro := (userName name).getRoot == `LeanrefExamples && (position.isNone || info.type.isConstOf ``Macro)
  if (isUnsafe && position.isNone) || isOurMacro then declared else
  let kept := if isUnsafe then .axiomInfo { name, levelParams := [], type := .sort .zero, isUnsafe } else info
  let ⟨constants, written⟩ := declared
  let entry := position.map fun position => { name, position, isExample := isExampleName name }
  { constants := constants.insert name kept, written := entry.elim written written.push }

def Declared.inOrder (declared : Declared) : Declared :=
  let isBefore (a b : Position) := a.line < b.line || (a.line == b.line && a.column < b.column)
  { declared with written := declared.written.qsort fun a b => isBefore a.position b.position }

def Declared.declarations (declared : Declared) : Array Declaration :=
  let names := declared.constants.fold (fun names name _ => names.push name) #[]
  declarationsOf (lookup declared.constants) (declared.written.map (·.name) ++ names.qsort Name.lt)

/-- Whether a declaration's own text has a `sorry`, even if Lean moved it into an auxiliary one. -/
def Declared.isHole (declared : Declared) (name : Name) : Bool :=
  let isOwn (used : Name) := used == name || !declared.written.any (·.name == used)
  let own := declarationsOf (fun used => if isOwn used then lookup declared.constants used else none) #[name]
  let mentionsSorry (name : Name) := (lookup declared.constants name).any fun info =>
    (dependencies (lookup declared.constants) info).contains ``sorryAx
  ((lookup declared.constants name).bind bodyOf).isSome && own.any fun declaration => (namesOf declaration).any mentionsSorry

end Driver
