import Driver.Declared
import Driver.Encode
import Driver.Judge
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

/-- What some imported constants mention directly, and the axioms that they rest on. -/
private def describe (imported : Imports) (request : Json) : IO Reply := do
  let names ← namesIn request "names"
  let rows := (names.zip (← imported.axiomsOfEach imported.env names)).map fun (name, axioms) =>
    (kernelConstant imported.env name).map fun (info : ConstantInfo) =>
      let kind : String := match info with
        | .thmInfo _ => "theorem" | .defnInfo _ => "definition" | .axiomInfo _ => "axiom" | _ => "other"
      Json.mkObj [("kind", toJson kind), ("axioms", toJson axioms), ("statement_constants", toJson (constantsIn [info.type])),
        ("body_constants", toJson (constantsIn ((bodyOf info).elim [] ([·]))))]
  return { fields := [("constants", toJson rows)] }

/-- The tasks that need only imports, and compile no text. -/
def inspect (imported : Imports) (request : Json) (frames : Array ByteArray) : IO Reply := do
  match ← field String request "task" with
  | "judge" => return { fields := ← auditFields (judge imported request frames) }
  | "evaluate" => return { fields := ← auditFields (evaluateClaims imported request frames) }
  | "describe" => describe imported request
  | "loaded" => return { fields := [("modules", toJson imported.env.header.moduleNames)] }
  | other => throw (.userError s!"unknown task {other}")

end Driver
