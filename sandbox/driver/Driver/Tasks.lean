import Driver.Declared
import Driver.Export
import Driver.Judge
import Driver.Survey
/-! What an item's process can be asked, whichever engine compiled the text. -/
open Lean
namespace Driver

private def auditFields (verdict : JudgeM Audit) : IO (List (String × Json)) := do
  match ← verdict.run with
  | .ok audit => return audit.fields
  | .error finding => return Audit.fields { findings := #[finding] }

private def places (declared : Declared) : String × Json :=
  ("places", toJson (declared.written.map fun entry => (entry.name, entry.position.line, entry.position.column)))

/-- Audits a trusted file without handing it to another process. -/
def check (imported : Imports) (request : Json) (declared : Declared) : IO Reply := do
  let verdict ← auditFields do
    let side ← replay imported.env declared.declarations
    auditAll imported side (← Policy.read request side) true
  return { fields := places declared :: verdict }

private def argumentNames : Expr → List Name
  | .forallE name _ body _ => name :: argumentNames body
  | _ => []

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
      line := entry.position.line, takes := if hasVariables && !(info matches .thmInfo _) then some takes else none }

/-- Hands over what a file declared, for a judge. -/
def declare (request : Json) (declared : Declared) : IO Reply := do
  let declarations := declared.declarations
  let holes ← if ← field Bool request "holes" then holesOf declared declarations request else pure #[]
  match encode declarations with
  | .ok data => return { fields := [places declared, ("holes", toJson holes)], frames := #[data] }
  | .error message => return { fields := Audit.fields { findings := #[{ reason := "kernel", message }] } }

/-- Runs `task` on the declarations in the first frame, which a kernel has accepted. -/
private def withAccepted (imported : Imports) (frames : Array ByteArray) (task : Array Declaration → Replayed → IO Reply) : IO Reply := do
  let declarations ← IO.ofExcept (decode frames[0]!)
  match ← (replay imported.env declarations (check := false)).run with
  | .ok side => task declarations side
  | .error finding => throw (.userError finding.message)

/-- Of a declaration in the first frame, or of one in the source module whose parts the frames are. -/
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

/-- The tasks that need only imports, and compile no text. -/
def inspect (imported : Imports) (request : Json) (frames : Array ByteArray) : IO Reply := do
  match ← field String request "task" with
  | "judge" => return { fields := ← auditFields (judge imported request frames) }
  | "evaluate" => return { fields := ← auditFields (evaluateClaims imported request frames) }
  | "describe" => describe imported request
  | "survey" => survey imported request
  | "statement" => statement imported request frames
  | "export" => withAccepted imported frames fun _ side => exportRoots side request
  | "loaded" => return { fields := [("modules", toJson imported.env.header.moduleNames)] }
  | other => throw (.userError s!"unknown task {other}")

end Driver
