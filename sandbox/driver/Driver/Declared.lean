import Driver.Elaborate
/-! What did a file declare? Its examples count too, although Lean forgets each one at once. -/
open Lean Elab
namespace Driver

/-- A declaration that is written in the file, as opposed to one that Lean generated. -/
structure Written where
  name : Name
  position : Position
  isExample : Bool := false

structure Declared where
  constants : Std.HashMap Name ConstantInfo := {}
  written : Array Written := #[]

private def isExampleName (name : Name) : Bool := name.eraseMacroScopes matches .str _ "_example"

/-- Lean compiles a recursive definition through an unchecked twin, which no proof can mention. -/
private def isCompilerCopy (info : ConstantInfo) : Bool :=
  (info.isPartial || info.isUnsafe) && info.name matches .str _ "_unsafe_rec"

/-- The environment that each example was checked in. Only an info tree still holds it. -/
private partial def exampleEnvironments (tree : InfoTree) (position : Option String.Pos.Raw := none) :
    Array (Environment × Option String.Pos.Raw) :=
  match tree with
  | .context (.commandCtx context) inner =>
    let name := context.currNamespace ++ `_example
    if [name, mkPrivateName context.env name].any (context.env.contains · (skipRealize := true)) then
      #[(context.env, position)]
    else exampleEnvironments inner position
  | .context _ inner => exampleEnvironments inner position
  | .node (.ofTacticInfo _) _ | .hole _ => #[]
  | .node info children =>
    children.foldl (· ++ exampleEnvironments · (info.stx.getPos? <|> position)) #[]

private def rename (names : NameMap Name) (info : ConstantInfo) : ConstantInfo :=
  let name := (names.find? info.name).getD info.name
  let go := Expr.replace fun | .const used levels => (names.find? used).map (.const · levels) | _ => none
  match info with
  | .defnInfo v => .defnInfo { v with name, type := go v.type, value := go v.value, all := [name] }
  | .thmInfo v => .thmInfo { v with name, type := go v.type, value := go v.value, all := [name] }
  | .opaqueInfo v => .opaqueInfo { v with name, type := go v.type, value := go v.value, all := [name] }
  | .axiomInfo v => .axiomInfo { v with name, type := go v.type }
  | other => other

/-- Examples share their names, so the later ones' constants get fresh ones. -/
private def Declared.addExample (declared : Declared) (env : Environment) (position : Position) : Declared := Id.run do
  let isKnown (info : ConstantInfo) := declared.constants[info.name]?.any (unsafe ptrEq · info)
  let own := env.toKernelEnv.constants.map₂.foldl (fun own _ info => if isKnown info then own else own.push info) #[]
  let mut names : NameMap Name := {}
  for info in own do
    if declared.constants.contains info.name then
      names := names.insert info.name (.num (.str info.name "_copy") declared.constants.size)
  let mut ⟨constants, written⟩ := declared
  for info in own do
    let renamed := if names.isEmpty then info else rename names info
    if isExampleName info.name then written := written.push { name := renamed.name, position, isExample := true }
    unless isCompilerCopy info do constants := constants.insert renamed.name renamed
  return { constants, written }

def Elaborated.declared (file : Elaborated) : Declared := Id.run do
  let mut declared : Declared := {}
  for (name, info) in file.env.toKernelEnv.constants.map₂ do
    if isCompilerCopy info then continue
    declared := { declared with constants := declared.constants.insert name info }
    if let some ranges := declRangeExt.find? file.env name then
      declared := { declared with written := declared.written.push { name, position := ranges.selectionRange.pos } }
  for (env, position) in file.trees.flatMap exampleEnvironments do
    declared := declared.addExample env (file.fileMap.toPosition (position.getD 0))
  return { declared with written := declared.written.qsort (·.position.lt ·.position) }

def Declared.declarations (declared : Declared) : Array Declaration :=
  declarationsOf (declared.constants[·]?) (declared.written.map (·.name) ++ declared.constants.keysArray.qsort Name.lt)

/-- Whether a declaration's own text has a `sorry`, even if Lean moved it into an auxiliary one. -/
def Declared.isHole (declared : Declared) (name : Name) : Bool :=
  let isOwn (used : Name) := used == name || !declared.written.any (·.name == used)
  let own := declarationsOf (fun used => if isOwn used then declared.constants[used]? else none) #[name]
  (declared.constants[name]?.bind bodyOf).isSome && own.any (·.hasSorry)

end Driver
