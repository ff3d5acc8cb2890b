import Driver.Declared
import Driver.Encode
import Driver.Judge
/-! What an item's process can be asked to do. -/
open Lean
namespace Driver

private def elaborateRequest (imported : Imported) (request : Json) (source : ByteArray) : IO Elaborated := do
  let some text := String.fromUTF8? source | throw (.userError "the source is not UTF-8")
  elaborate imported text (nameOfParts (← field _ request "module")) (← field _ request "package")

private def auditFields (verdict : JudgeM Audit) : IO (List (String × Json)) := do
  match ← verdict.run with
  | .ok audit => return audit.fields
  | .error finding => return Audit.fields { findings := #[finding] }

private def places (declared : Declared) : String × Json :=
  ("places", toJson (declared.written.map fun entry => (entry.name, entry.position.line, entry.position.column)))

/-- Elaborates a trusted file and audits it in the same process. -/
private def check (imported : Imported) (request : Json) (source : ByteArray) : IO Reply := do
  let file ← elaborateRequest imported request source
  if file.hasErrors then return { fields := ← file.report }
  let permitted ← permittedAxioms request
  let declared := file.declared
  let verdict ← auditFields do
    let side ← replay imported.env declared.declarations
    return audit side imported.axioms side.names permitted.contains
  return { fields := places declared :: verdict ++ (← file.report) }

/-- The holes of a target: its first declaration from `target_line` on, or failing that its last;
without a line, all that have a `sorry`. -/
private def holesOf (file : Elaborated) (declared : Declared) (declarations : Array Declaration)
    (targetLine : Option Nat) : Array Hole :=
  let entries : Array Written := match targetLine with
    | some line => (declared.written.find? (fun entry : Written => entry.position.line ≥ line) <|> declared.written.back?).toArray
    | none => declared.written.filter (declared.isHole ·.name)
  entries.filterMap fun entry => do
    let index ← declarations.findIdx? (·.getTopLevelNames == [entry.name])
    return { index, anyName := entry.isExample || targetLine.isSome, hasVariables := entry.isExample && file.hasVariables }

/-- Elaborates a file and hands over what it declared, for a judge. -/
private def declare (imported : Imported) (request : Json) (source : ByteArray) : IO Reply := do
  let file ← elaborateRequest imported request source
  let wantsSorries := (← field (Option Bool) request "sorries") == some true && file.warnsOfSorry
  let fields := ("sorries", .arr (← if wantsSorries then file.sorries else pure #[])) :: (← file.report)
  if file.hasErrors then return { fields }
  let declared := file.declared
  let declarations := declared.declarations
  let holes ← if (← field (Option Bool) request "holes") != some true then pure #[]
    else holesOf file declared declarations <$> field _ request "target_line"
  match encode declarations with
  | .ok data => return { fields := places declared :: ("holes", toJson holes) :: fields, frames := #[data] }
  | .error message => return { fields := Audit.fields { findings := #[{ reason := "kernel", message }] } ++ fields }

/-- Builds one of the project's own modules, and hands over the files that `lean -o` would write. -/
private def build (imported : Imported) (request : Json) (source : ByteArray) : IO Reply := do
  let file ← elaborateRequest imported request source
  -- Warnings belong to the module, and no reference is failed for them.
  let errors := file.messages.filter fun (message : Message) => message.severity matches .error
  let fields ← Elaborated.report { file with messages := errors }
  if file.hasErrors then return { fields }
  IO.FS.withTempDir fun folder => do
    writeModule file.env (folder / "module.olean")
    let endings := if imported.header.isModule then #["olean", "olean.server", "olean.private", "ir.sig", "ir"] else #["olean"]
    return { fields, frames := ← endings.mapM fun ending => IO.FS.readBinFile (folder / s!"module.{ending}") }

/-- What some imported constants mention directly, and the axioms that they rest on. -/
private def describe (imported : Imported) (request : Json) : IO Reply := do
  let env := imported.env.toKernelEnv
  let names : Array Name := (← field (Array (Array String)) request "names").map nameOfParts
  let axioms := (names.mapM axiomsOf).run (env, imported.axioms) |>.run' {} |>.run
  let rows := (names.zip axioms).map fun (name, axioms) => (env.find? name).map fun (info : ConstantInfo) =>
    let kind := match info with
      | .thmInfo _ => "theorem" | .defnInfo _ => "definition" | .axiomInfo _ => "axiom" | _ => "other"
    Json.mkObj [("kind", kind), ("axioms", toJson axioms), ("statement_constants", toJson (constantsIn [info.type])),
      ("body_constants", toJson (constantsIn (bodyOf info).toList))]
  return { fields := [("constants", toJson rows)] }

/-- Has Lake run a `lakefile.lean` and write out its settings as TOML. -/
private def translateLakefile (source : ByteArray) : IO Reply := do
  IO.FS.writeBinFile "/tmp/lakefile.lean" source
  let done ← IO.Process.output { cmd := "lake", args := #["translate-config", "toml", "out.toml"], cwd := "/tmp" }
  let frames ← if done.exitCode == 0 then (#[·]) <$> IO.FS.readBinFile "/tmp/out.toml" else pure #[]
  return { fields := [("output", toJson (done.stdout ++ done.stderr))], frames }

def runItem (imported : Imported) (request : Json) (frames : Array ByteArray) : IO Reply := do
  match ← field String request "task" with
  | "check" => check imported request frames[0]!
  | "declare" => declare imported request frames[0]!
  | "judge" => return { fields := ← auditFields (judge imported request frames) }
  | "build" => build imported request frames[0]!
  | "describe" => describe imported request
  | "lakefile" => translateLakefile frames[0]!
  | other => throw (.userError s!"unknown task {other}")

end Driver
