import Driver.Declared
import Driver.Fork.Elaborate
/-! What an elaborated file declared. Its examples count too, although Lean forgets each one at once. -/
open Lean Elab
namespace Driver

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
  let go := renameIn fun used => (names.find? used).getD used
  match info with
  | .defnInfo v => .defnInfo { v with name, type := go v.type, value := go v.value, all := [name] }
  | .thmInfo v => .thmInfo { v with name, type := go v.type, value := go v.value, all := [name] }
  | .opaqueInfo v => .opaqueInfo { v with name, type := go v.type, value := go v.value, all := [name] }
  | .axiomInfo v => .axiomInfo { v with name, type := go v.type }
  | other => other

/-- Adds an example's constants. Lean gives all examples the same name, so a constant whose name is taken is renamed. -/
private def Declared.addExample (declared : Declared) (known : Array Environment) (env : Environment) (position : Position) : Declared := Id.run do
  let isKnown (info : ConstantInfo) := known.any (·.toKernelEnv.constants.map₂.find? info.name |>.any (unsafe ptrEq · info))
  let own := env.toKernelEnv.constants.map₂.foldl (fun own _ info => if isKnown info then own else own.push info) #[]
  let mut names : NameMap Name := {}
  for info in own do
    if declared.constants.contains info.name then
      let copy := Name.num (.str info.name "_copy") declared.constants.size
      names := names.insert info.name (if isExampleName info.name then .str copy "_example" else copy)
  return own.foldl (init := declared) fun declared info =>
    declared.add (if names.isEmpty then info else rename names info) (if isExampleName info.name then position else none)

def Elaborated.declared (file : Elaborated) : Declared := Id.run do
  let mut declared : Declared := {}
  for (name, info) in file.env.toKernelEnv.constants.map₂ do
    declared := declared.add info ((declRangeExt.find? file.env name).map (·.selectionRange.pos))
  let mut known := #[file.env]
  for (env, position) in file.trees.flatMap exampleEnvironments do
    declared := declared.addExample known env (file.fileMap.toPosition (position.getD 0))
    known := #[file.env, env]  -- One example can show in several trees, one after another.
  return declared.inOrder

end Driver
