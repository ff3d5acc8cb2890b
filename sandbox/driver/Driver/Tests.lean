import Driver.Code
import Driver.Commands
import Driver.Compare
/-!
Runs a target's tests on a solution. This runs the solution's code, so a judge's process must never do it.

The process elaborates the target's own text, and so has the target's helpers, notation and tests. Of the solution it
has only the kernel terms that a judge replayed, under names of their own. Each hole is implemented by their code.
-/
open Lean Elab
namespace Driver

/-- The name that a solution's constant gets here, which cannot collide with any of the target's. It stays private if it was, and keeps its ending. -/
private def solutionName (name : Name) : Name :=
  let start := (privatePrefix? name).getD .anonymous
  name.replacePrefix start (.str start "LeanrefSolution")

private def nameOfBridge (hole : Name) : Name := .str (solutionName hole).eraseMacroScopes "_bridge"

/-- An imported primitive that the code reaches, and with which it could touch the process that reports the tests. -/
private partial def findEffect (side : Replayed) (name : Name) : StateM NameSet (Option Name) := do
  if (← get).contains name then return none
  modify (·.insert name)
  let some info := side.find? name | return none
  if info matches .thmInfo _ then return none
  let isHarmless := (`ST.Prim).isPrefixOf name || [`IO.getStdout, `IO.getStderr, `IO.monoMsNow, `IO.monoNanosNow, `IO.stdGenRef].contains name
  let isAction := (info.type.find? fun part => [``IO, ``EIO, ``BaseIO, `Lean.Core.CoreM, `Lean.Meta.MetaM].any part.isConstOf).isSome
  if info matches .opaqueInfo _ && !side.owns name then return if isAction && !isHarmless then some name else none
  (constantsIn ((bodyOf info).toList ++ (side.partialBody? name).toList)).findSomeM? (findEffect side)

/-- Compiles the solution's version of a hole, and makes it the code of the target's.

The judge has found the types of the two alike, so their values are laid out alike. The thunk keeps the compiler
from seeing through the call, where it would take the two sides' constructors for different ones. -/
private def implement (solution : Replayed) (hole : ConstantInfo) (name : Name) : ExceptT String IO Environment := do
  let some (.defnInfo v) := solution.find? (solutionName name) | throw "it is no definition"
  if let some effect := (findEffect solution v.name).run' {} |>.run then throw s!"it uses `{effect}`, which tested code may not"
  let env ← ExceptT.mk (compileAnew solution v (runsOpaque := true))
  ExceptT.mk <| (·.mapError toString) <$> EIO.toBaseIO (runMetaIn env do
    let level := (← Meta.decLevel? (← Meta.getLevel hole.type)).getD .zero
    let code := Expr.const (Code.nameOfCode v.name v.name) (v.levelParams.map fun _ => .zero)
    let value := mkApp2 (.const ``Thunk.get [level]) hole.type (mkApp2 (.const ``Thunk.pure [level]) hole.type code)
    Code.addAndCompile [{ hole.toConstantVal with name := nameOfBridge name, value, hints := .opaque, safety := .unsafe }]
    getEnv)

/-- `#eval` refuses whatever rests on a `sorry`, as the holes still do for the kernel. So it is made to mean `#eval!`. -/
private def withForcedEval (env : Environment) : Environment :=
  let (plain, forced) := (`Lean.Parser.Command.eval, `Lean.Parser.Command.evalBang)
  if (Command.commandElabAttribute.getEntries env forced).isEmpty then env else
  macroAttribute.ext.modifyState env fun state =>
    { state with table := state.table.insert plain [macroEntry plain forced (pure <| ·.setKind forced)] }

/-- `declarations` are the solution's, and `context` compares them with the target's. A finding is a test that did not pass. -/
def runTests (imports : Imports) (context : Compare.Context) (declarations : Array Declaration) (request : Json) :
    ExceptT Finding IO (Array Finding) := do
  let { expected, actual, holes, .. } := context
  let tests ← field (Array Nat) request "tests"
  let rename (name : Name) := if actual.owns name then solutionName name else name
  let solution ← replay imports.env (declarations.map (renameDeclaration rename)) (check := false)
  let solution ← Replayed.withCompiledTypes { solution with equations := actual.equations.map rename }
  -- Lean compiles a definition together with the helpers in its `where`, so one with a hole there is replaced too.
  let replaced ← (expected.names.filter fun name => holes.any (name.isPrefixOf ·) && expected.find? name matches some (.defnInfo _)).filterM fun name =>
    (Compare.isShared context name : IO Bool)
  let mut env := withForcedEval solution.env
  -- `implemented_by` is set in advance, so that Lean never compiles the `sorry`. The text is not run as a `module`,
  -- so a name that was private there may be public here.
  for name in replaced do
    for spelling in [name, userName name] do env := (Compiler.setImplementedBy env spelling (nameOfBridge name)).toOption.getD env
  let (failures, obstacles) := (← IO.mkRef (#[] : Array (Nat × String)), ← IO.mkRef "")
  runCommands env request (last := tests.toList.getLast?) fun step => do
    if tests.contains step.range.1 then failures.modify (· ++ (step.errors.extract 0 1).map (step.lines.1, ·))
    let mut env := step.env
    for hole in step.declared do
      let some name := replaced.find? (· == hole.name) <|> replaced.find? (userName · == hole.name) | continue
      match ← (implement { solution with env } hole name).run with
      | .ok extended => env := extended
      | .error cause => obstacles.modify (· ++ s!"\n{display name} cannot be run: {cause}")
    return env
  let obstacles ← obstacles.get
  return (← failures.get).map fun (line, error) =>
    ⟨"test", .anonymous, s!"the test on line {line} of the target does not pass:\n{error}{obstacles}"⟩

end Driver
