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
  /-- The constants in whose place Lean runs other code. It is filled in only where that is asked for. -/
  replaced : Array Name := #[]

private def entriesOf (data : ModuleData) (extension : Name) : Array EnvExtensionEntry :=
  ((data.entries.find? (·.1 == extension)).map (·.2)).getD #[]

/-- Where each written declaration of a built module is. -/
def positionsIn (data : ModuleData) : Table Name Position :=
  (unsafe (unsafeCast (entriesOf data ``declRangeExt) : Array (Name × DeclarationRanges))).foldl (init := {}) fun table (name, ranges) =>
    table.insert name ranges.selectionRange.pos

def isExampleName (name : Name) : Bool := name.eraseMacroScopes matches .str _ "_example"

/-- `position` is none for a constant that Lean generated.

The judge replays nothing unsafe. So an unsafe constant that is written in the file keeps only its name, and a generated
one, such as the compiler's copy of a recursive definition, is dropped. The macro from `examples.py` is dropped too. -/
def Declared.add (declared : Declared) (info : ConstantInfo) (position : Option Position) : Declared :=
  let name := info.name
  let isUnsafe := info.isUnsafe || info.isPartial
  let isOurMacro := (userName name).getRoot == `LeanrefExamples && (position.isNone || info.type.isConstOf ``Macro)
  if (isUnsafe && position.isNone) || isOurMacro then declared else
  let (kept, claims) : ConstantInfo × List AxiomVal := match isUnsafe, info with
    | true, _ => (.axiomInfo { name, levelParams := [], type := .sort .zero, isUnsafe }, [])
    | _, .thmInfo v => let (value, claims) := withNativeClaims v.value; (.thmInfo { v with value }, claims)
    | _, .defnInfo v => let (value, claims) := withNativeClaims v.value; (.defnInfo { v with value }, claims)
    | _, _ => (info, [])
  let ⟨constants, written, replaced⟩ := declared
  let constants := claims.foldl (fun constants claim => constants.insert claim.name (.axiomInfo claim)) constants
  let entry := position.map fun position => { name, position, isExample := isExampleName name }
  { constants := constants.insert name kept, written := entry.elim written written.push, replaced }

/-- The constants that `implemented_by`, `extern` and `csimp` mark in a module. Each entry of those attributes starts
with the constant's name, so it can be read as a pair whatever its real type. -/
private unsafe def markedIn (data : ModuleData) : Array Name :=
  let marks : Array (Name × Name) := unsafeCast (entriesOf data ``Compiler.implementedByAttr ++ entriesOf data ``externAttr)
  let rules : Array (ScopedEnvExtension.Entry (Name × Name)) := unsafeCast (entriesOf data ``Compiler.CSimp.ext)
  marks.map (·.1) ++ rules.map fun | .global rule | .scoped _ rule => rule.1

/-- Adds what a module tells of its code beyond its kernel terms: which constants are replaced, and the bodies
of its `partial` definitions. Lean runs `NAME._unsafe_rec` in place of `NAME`. It generates that constant for a
`partial` definition, and a file that writes one itself has replaced `NAME`. -/
def Declared.withCodeOf (declared : Declared) (data : ModuleData) : Declared := Id.run do
  let original : Name → Name := fun | .str name "_unsafe_rec" => name | other => other
  let places := positionsIn data
  let mut declared := { declared with replaced := declared.replaced ++ unsafe markedIn data }
  for info in data.constants do
    let (.defnInfo v, name) := (info, original info.name) | continue
    if name == v.name then continue
    if places.contains v.name then
      declared := { declared with replaced := declared.replaced.push name }
    else if info.isPartial && lookup declared.constants name matches some (.opaqueInfo _) then
      let body := { v with name := nameOfPartialBody name, value := renameIn original v.value, safety := .safe }
      declared := declared.add (.defnInfo body) none
  return declared

def Declared.inOrder (declared : Declared) : Declared :=
  let isBefore (a b : Position) := a.line < b.line || (a.line == b.line && a.column < b.column)
  { declared with written := declared.written.qsort fun a b => isBefore a.position b.position }

def Declared.declarations (declared : Declared) : Array Declaration :=
  let names := declared.constants.fold (fun names name _ => names.push name) #[]
  declarationsOf (lookup declared.constants) (declared.written.map (·.name) ++ names.qsort Name.lt)

/-- A written declaration, and the auxiliary ones into which Lean moved parts of its text. -/
def Declared.ownParts (declared : Declared) (name : Name) : List ConstantInfo :=
  let isOwn (used : Name) := used == name || !declared.written.any (·.name == used)
  let own := declarationsOf (fun used => if isOwn used then lookup declared.constants used else none) #[name]
  (allNamesOf own).toList.filterMap (lookup declared.constants)

/-- Whether a declaration's own text has a `sorry`. -/
def Declared.isHole (declared : Declared) (name : Name) : Bool :=
  ((lookup declared.constants name).bind bodyOf).isSome &&
    (declared.ownParts name).any fun info => (dependencies (lookup declared.constants) info).contains ``sorryAx

end Driver
