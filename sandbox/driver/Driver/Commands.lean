import Driver.Declarations
import Driver.Requests
/-! Running a target's commands one at a time, for the tasks that inspect or change the environment between commands. -/
open Lean Elab
namespace Driver

/-- One command, once it has run. -/
structure Step where
  stx : Syntax
  /-- Where it starts and ends, in bytes. -/
  range : Nat × Nat
  lines : Nat × Nat
  /-- The section or namespace that it ran in. -/
  scope : Command.Scope
  before : Environment
  env : Environment
  errors : Array String

/-- The constants that the command declared. -/
def Step.declared (step : Step) : Array ConstantInfo :=
  step.env.constants.map₂.foldl (fun found name info => if (kernelConstant step.before name).isSome then found else found.push info) #[]

/-- Runs the request's `text` on `env`, which has its imports, up to the command that starts at byte `last`.
After each command, the next one gets the environment that `between` returns. -/
partial def runCommands (env : Environment) (request : Json) (between : Step → IO Environment) (last : Option Nat := none) : IO Unit := do
  let input := Parser.mkInputContext (← field String request "text") (← field String request "file")
  let (_, parserState, _) ← Parser.parseHeader input
  let env := env.setMainModule (nameOfParts (← field _ request "module"))
  let rec go (state : Frontend.State) : IO Unit := do
    let (isOver, after) ← (Frontend.processCommand.run { inputCtx := input }).run state
    if isOver then return
    let stx := after.commands.getD 0 .missing
    let (start, stop) := (stx.getPos?.getD 0, stx.getTailPos?.getD 0)
    let env ← between {
      stx, range := (start.byteIdx, stop.byteIdx), lines := ((input.fileMap.toPosition start).line, (input.fileMap.toPosition stop).line)
      scope := state.commandState.scopes.head!, before := state.commandState.env, env := after.commandState.env
      errors := ← (after.commandState.messages.toList.filter (·.severity == .error)).toArray.mapM (·.data.toString) }
    unless last == some start.byteIdx do
      go { after with commands := #[], commandState := { after.commandState with env, messages := {} } }
  go { commandState := Command.mkState env {} (← typedOptions (← optionsIn request)), parserState, cmdPos := parserState.pos }

end Driver
