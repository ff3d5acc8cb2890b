import Driver.Declared
import Driver.Export
import Driver.Lint.Probe
import Driver.Running
import Driver.Survey
import Driver.TargetText
/-!
What an item's process can be asked, whichever engine compiled the text. Start reading the driver here: `check` and
`declare` work on a text that has just been compiled, and `inspect` lists all the other tasks.

The driver is leanref's code inside a sandbox. The worker is the Python process outside, which sends it requests.
-/
open Lean
namespace Driver

private def audited (verdict : JudgeM Audit) : IO Reply := do
  match ← verdict.run with
  | .ok audit => return { fields := audit.fields, frames := audit.frames }
  | .error finding => return { fields := Audit.fields { findings := #[finding] } }

private def places (declared : Declared) : String × Json :=
  ("places", toJson (declared.written.map fun entry => (entry.name, entry.position.line, entry.position.column)))

/-- Audits a trusted file without handing it to another process. -/
def check (imported : Imports) (request : Json) (declared : Declared) : IO Reply := do
  let verdict ← audited do
    let side ← replay imported.env declared.declarations
    auditAll imported side (← Policy.read request side) true
  return { fields := places declared :: verdict.fields }

private def argumentNames : Expr → List Name
  | .forallE name _ body _ => name :: argumentNames body
  | _ => []

private def hasImplicit : Expr → Bool
  | .forallE _ _ body info => info.isImplicit || hasImplicit body
  | _ => false

/-- Whether the term is a `sorry` used as a statement of a `do` block, with more of the block after it. Statements in its
place could change the block's variables or return early, and Lean would then translate the rest to another term. -/
private def isOpenStatement (e : Expr) : Bool :=
  e.isAppOfArity ``Bind.bind 6 && ((e.getArg! 2).isConstOf ``Unit || (e.getArg! 2).isConstOf ``PUnit) &&
    Compare.isSorry (e.getArg! 4).consumeMData

/-- The holes of a target: its first declaration from `target_line` on, or failing that its last;
without a line, all that have a `sorry`. -/
private def holesOf (declared : Declared) (declarations : Array Declaration) (request : Json) : IO (Array Hole) := do
  let targetLine ← field (Option Nat) request "target_line"
  let hasVariables ← field Bool request "has_variables"
  let entries : Array Written := match targetLine with
    | some line => (declared.written.find? (fun entry : Written => entry.position.line ≥ line) <|> declared.written.back?).elim #[] (#[·])
    | none => declared.written.filter (declared.isHole ·.name)
  return entries.filterMap fun entry => do
    let index ← declarations.findIdx? (namesOf · == [entry.name])
    let info ← lookup declared.constants entry.name
    let takes := (argumentNames info.type ++ (constantsIn [info.type]).toList).toArray.map (toString ∘ lastPart)
    return {
      index, anyName := entry.isExample || targetLine.isSome, hasVariables := entry.isExample && hasVariables
      isDefinition := info matches .defnInfo _, hasImplicit := hasImplicit info.type
      hasOpenStatement := info matches .defnInfo _ && (declared.ownParts entry.name).any fun part => (bodyOf part).any (·.find? isOpenStatement |>.isSome)
      line := entry.position.line, takes := if hasVariables && !(info matches .thmInfo _) then some takes else none }

private def replyWithData (declarations : Array Declaration) (declared : Declared) (fields : List (String × Json) := []) : Reply :=
  match encode declarations with
  | .ok data => { fields := ("replaced", toJson declared.replaced) :: fields, frames := #[data] }
  | .error message => { fields := Audit.fields { findings := #[{ reason := "kernel", message }] } }

/-- Encodes what a file declared, for a judge. `built` gives the file as a module; it is slow, so it is run only if needed. -/
def declare (request : Json) (declared : Declared) (built : IO ModuleData) : IO Reply := do
  let hasOpenDefinition := declared.written.any fun entry =>
    lookup declared.constants entry.name matches some (.defnInfo _) && declared.isHole entry.name
  let isTarget ← field Bool request "holes"
  let declared ← if (← field Bool request "code") || (isTarget && hasOpenDefinition) then declared.withCodeOf <$> built else pure declared
  let declarations := declared.declarations
  let holes ← if isTarget then holesOf declared declarations request else pure #[]
  return replyWithData declarations declared [places declared, ("holes", toJson holes)]

/-- Puts before a solution's declarations all that they use of the imported `modules`, so that a judge can replay
those too and need not import them. -/
private def withModules (env : Environment) (request : Json) (frames : Array ByteArray) : IO Reply := do
  let own ← IO.ofExcept (decode frames[0]!)
  let mut declared : Declared := {}
  for module in ← namesIn request "modules" do
    let some data := (env.getModuleIdx? module).bind (env.header.moduleData[·.toNat]?) | continue
    declared := (data.constants.foldl (·.add · none) declared).withCodeOf data
  let used := constantsIn (concatMap own.toList termsOf)
  let find := lookup declared.constants
  let bodies := (declarationsOf find used).filterMap fun declaration => (namesOf declaration).head?.map nameOfPartialBody
  -- Lean generates equation lemmas on demand, so the solution can repeat one that a module has.
  let isRepeated (declaration : Declaration) := declaration matches .thmDecl _ && (namesOf declaration).all (find · |>.isSome)
  let repeated := allNamesOf (own.filter isRepeated)
  return replyWithData (declarationsOf find (used ++ bodies ++ repeated) ++ own.filter (!isRepeated ·)) declared

/-- Runs `task` on the declarations in the first frame, which a kernel has accepted. -/
private def withAccepted (imported : Imports) (frames : Array ByteArray) (task : Array Declaration → Replayed → IO Reply) : IO Reply := do
  let declarations ← IO.ofExcept (decode frames[0]!)
  match ← (replay imported.env declarations (check := false)).run with
  | .ok side => task declarations side
  | .error finding => throw (.userError finding.message)

/-- Describes the statement of a declaration. That is either among the declarations in the first frame or, if the request
has `source`, in the built module whose files the frames hold. -/
private def statement (imported : Imports) (request : Json) (frames : Array ByteArray) : IO Reply := do
  let some parts ← field (Option (Array String)) request "source" | withAccepted imported frames fun declarations side => do
    describeStatement side request (← nameAt declarations (← field Nat request "index")) {}
  let data ← readSource frames
  match ← (sourceStatement imported data (nameOfParts parts) .anonymous).run with
  | .ok (side, name) => describeStatement side request name (positionsIn data)
  | .error _ => return { fields := [] }

private def exportRoots (side : Replayed) (request : Json) : IO Reply := do
  let roots ← (← field (Array Nat) request "roots").mapM fun index => side.names[index]?.elim (throw (.userError "no such root")) pure
  let (text, axioms) ← IO.ofExcept (exportConstants side.env roots)
  return { fields := [("exported", toJson roots), ("exported_axioms", toJson axioms)], frames := #[text.toUTF8] }

/-- The tasks that start from the imports alone, and not from a text that the engine has compiled. -/
def inspect (imported : Imports) (request : Json) (frames : Array ByteArray) : IO Reply := do
  match ← field String request "task" with
  | "judge" => audited (judge imported request frames)
  | "evaluate" => audited (evaluateClaims imported request frames)
  | "test" => audited (testSolution imported request frames)
  | "read" => readTarget imported.env request
  | "probe" => Lint.probe imported request
  | "include" => withModules imported.env request frames
  | "describe" => describe imported request
  | "survey" => survey imported request
  | "statement" => statement imported request frames
  | "export" => withAccepted imported frames fun _ side => exportRoots side request
  | "loaded" => return { fields := [("modules", toJson imported.env.header.moduleNames)] }
  | other => throw (.userError s!"unknown task {other}")

end Driver
