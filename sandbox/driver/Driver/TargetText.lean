import Driver.Commands
import Driver.Replay
/-! What does a target's text say that its kernel terms do not? -/
open Lean Elab
namespace Driver

private def mentions (text word : String) : Bool := (text.splitOn word).length > 1

/-- A test is a command that declares nothing, and whose only fault is that Lean does not evaluate a `sorry`. -/
private def isTest (step : Step) : Bool :=
  !step.errors.isEmpty && step.errors.all (fun error => mentions error "evaluat" && mentions error "sorry") && step.declared.all (isGenerated ·.name)

private def isMarkedNoncomputable (step : Step) : Bool :=
  step.scope.isNoncomputable || (step.stx.find? (·.isOfKind ``Parser.Command.noncomputable)).isSome

/-- One letter, perhaps with digits or primes after it, that is no usual name for a set of numbers. -/
private def isLikeVariable (name : Name) : Bool :=
  match (toString name).toList with
  | first :: rest => !"ℕℤℚℝℂℍ".toList.contains first && rest.all fun c => c.isDigit || c == '\'' || c == '_' || isSubScriptAlnum c
  | [] => false

/-- The variables of a statement that the text uses without binding them, so that Lean has bound them itself.
Those that are clearly meant are left out: a type with the name of a variable, and an index of another variable's type. -/
private def autoBound (step : Step) (statement : Expr) : MetaM (Array Name) := do
  let written := step.scope.varDecls.map (·.raw) |>.push step.stx
  let isIn (name : Name) (stx : Syntax) := (stx.find? fun part => part.isIdent && part.getId.getRoot == name).isSome
  let isBinderOf (name : Name) (stx : Syntax) :=
    (stx.isOfKind ``Parser.Term.implicitBinder || stx.isOfKind ``Parser.Term.strictImplicitBinder) && isIn name stx[1]
  Meta.forallTelescope statement fun variables _ => variables.filterMapM fun x => do
    let (name, binderInfo, type) := (← x.fvarId!.getUserName, ← x.fvarId!.getBinderInfo, ← Meta.inferType x)
    if !binderInfo.isImplicit || !written.any (isIn name) || written.any (·.find? (isBinderOf name) |>.isSome) then return none
    if (← Meta.isTypeFormerType type) then return if isLikeVariable name then none else some name
    let isIndex ← variables.anyM fun other => return (← Meta.inferType other).containsFVar x.fvarId! && !(← Meta.isProof other)
    return if isIndex && isLikeVariable name then none else some name

/-- Gives the byte ranges of the tests, the lines of the commands that are marked `noncomputable`, and each variable
that Lean has bound by itself in a statement whose proof or body is open. -/
def readTarget (env : Environment) (request : Json) : IO Reply := do
  let (tests, marked) := (← IO.mkRef (#[] : Array (Nat × Nat)), ← IO.mkRef (#[] : Array (Nat × Nat)))
  let unbound ← IO.mkRef (#[] : Array (Name × Nat))
  runCommands env request fun step => do
    if isTest step then tests.modify (·.push step.range)
    if isMarkedNoncomputable step then marked.modify (·.push step.lines)
    for info in step.declared do
      if (isExample info.name || !isGenerated info.name) && (bodyOf info).any (·.hasSorry) then
        let names ← runMetaIn step.env (autoBound step info.type)
        unbound.modify (· ++ names.map (·, step.lines.1))
    return step.env
  return { fields := [("tests", toJson (← tests.get)), ("noncomputable", toJson (← marked.get)), ("auto_bound", toJson (← unbound.get))] }

end Driver
