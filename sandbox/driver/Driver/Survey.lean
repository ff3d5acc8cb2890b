import Driver.Axioms
import Driver.Statement
/-! What do imported constants mention, and what do they rest on? -/
open Lean
namespace Driver

private def kindName (info : ConstantInfo) : String :=
  match info with
  | .thmInfo _ => "theorem" | .defnInfo _ => "definition" | .axiomInfo _ => "axiom" | _ => "other"

/-- What some constants mention directly, and the axioms that they rest on. -/
def describe (imported : Imports) (request : Json) : IO Reply := do
  let names ← namesIn request "names"
  let rows := (names.zip (← imported.axiomsOfEach imported.env names)).map fun (name, axioms) =>
    (kernelConstant imported.env name).map fun (info : ConstantInfo) =>
      Json.mkObj [("kind", toJson (kindName info)), ("axioms", toJson axioms), ("statement_constants", toJson (constantsIn [info.type])),
        ("body_constants", toJson (constantsIn ((bodyOf info).elim [] ([·]))))]
  return { fields := [("constants", toJson rows)] }

/-- A shortest chain of constants from `start` to an axiom that it rests on, without `start`. -/
private def chain (imported : Imports) (start goal : Name) : BaseIO (List Name) := do
  let find := kernelConstant imported.env
  let mut ways : Array (Name × List Name) := #[(start, [])]
  let mut seen : NameSet := {}
  let mut next := 0
  while next < ways.size do
    let (name, way) := ways[next]!
    if name == goal then return way.reverse
    next := next + 1
    let used := (((find name).elim #[] (dependencies find)).filter (!seen.contains ·)).qsort Name.lt
    for one in used, axioms in ← imported.axiomsOfEach imported.env used do
      seen := seen.insert one
      if axioms.contains goal then ways := ways.push (one, one :: way)
  return []

/-- The project's written declarations that `start` reaches, and whose own text brings in the axiom. -/
private def entries (imported : Imports) (side : Replayed) (isInProject : Name → Bool) (start goal : Name) : IO (Array Name) := do
  -- Each constant, with the written declaration that it is part of.
  let mut pending := #[(start, start)]
  let mut seen : Table (Name × Name) Unit := {}
  let mut found := if start == goal then #[start] else #[]
  while !pending.isEmpty do
    let (name, owner) := pending[pending.size - 1]!
    pending := pending.pop
    let used := (side.find? name).elim #[] (dependencies side.find?)
    for one in used, axioms in ← imported.axiomsOfEach imported.env used do
      unless axioms.contains goal do continue
      if one == goal || !isInProject one then
        unless found.contains owner do found := found.push owner
        continue
      let isWritten := (← lineOf side one).isSome && !(side.find? one matches some (.ctorInfo _))
      let step := (one, if isWritten then one else owner)
      if (lookup seen step).isNone then (seen, pending) := (seen.insert step (), pending.push step)
  return (found.map userName).qsort Name.lt

/-- Each declaration that is written in a module, with its axioms, and the chain that leads to each axiom that is not permitted. -/
def survey (imported : Imports) (request : Json) : IO Reply := do
  let env := imported.env
  let some index := env.getModuleIdx? (nameOfParts (← field _ request "module")) | throw (.userError "no such module")
  let (permitted, isInProject) := (← namesIn request "permitted", ← projectOf env request)
  let side : Replayed := { env, imports := env, names := #[], unsafeNames := #[] }
  let mut rows := #[]
  for name in env.header.moduleData[index.toNat]!.constNames do
    let (some info, some line) := (kernelConstant env name, ← lineOf side name) | continue
    if info matches .ctorInfo _ | .recInfo _ then continue
    let isUnsafe := info.isUnsafe || info.isPartial
    let axioms ← if isUnsafe then pure #[] else (·[0]!) <$> imported.axiomsOfEach env #[name]
    let refused ← (axioms.filter (!permitted.contains ·)).mapM fun goal => do
      let way := (← chain imported name goal).filter fun step => step != goal && !isGenerated step
      return (toString goal, Json.mkObj [("through", toJson (way.map userName)), ("entries", toJson (← entries imported side isInProject name goal))])
    rows := rows.push <| Json.mkObj [
      ("name", toJson (userName name)), ("kind", toJson (if isUnsafe then "unsafe" else kindName info)), ("line", toJson line),
      ("axioms", toJson (axioms.qsort Name.lt)), ("refused", .mkObj refused.toList)]
  return { fields := [("surveyed", toJson rows)] }

end Driver
