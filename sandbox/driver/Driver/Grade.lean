import Driver.Answers
import Driver.Decode
/-! A submission against a target's holes. -/
open Lean
namespace Driver

/-- See `policy.py`. -/
structure Policy where
  permitted : Array Name
  /-- The text's own axioms whose claims have been evaluated and found true. -/
  established : Array Name
  allowNative : Bool
  allowDisproof : Bool
  computableAnswers : Bool

def Policy.read (request : Json) (side : Replayed) : IO Policy := do
  let flag (key : String) : IO Bool := return (← field (Option Bool) request key).getD false
  let established := (← field (Option (Array Nat)) request "established").getD #[]
  return {
    permitted := ← namesIn request "permitted", established := established.filterMap (side.names[·]?)
    allowNative := ← flag "allow_native", allowDisproof := ← flag "allow_disproof"
    computableAnswers := ← flag "computable_answers" }

/-- Names the claims that are still to be evaluated, by their places. Those that have been count as the one
axiom that means trust in the compiler. -/
def Audit.withClaims (audit : Audit) (side : Replayed) (policy : Policy) : Audit :=
  let isOpen (name : Name) := audit.axioms.contains name && !policy.established.contains name && (side.claimOf? name).isSome
  let claims := if policy.allowNative then (List.range side.names.size).filter (isOpen side.names[·]!) else []
  let others := audit.axioms.filter (!policy.established.contains ·)
  let needsCode := !claims.isEmpty || audit.findings.any (·.reason == "noncomputable")
  { audit with
    axioms := if others.size < audit.axioms.size then others.push `Lean.ofReduceBool else others
    more := ("claims", toJson claims) :: ("code_lacks_equations", toJson (if needsCode then ({ side with equations := side.names }).lackingEquations side.names else #[])) :: audit.more }

private def replayTarget (imports : Imports) (data : ByteArray) : IO (Array Declaration × Replayed) := do
  let declarations ← IO.ofExcept (decode data)
  match ← (replay imports.env declarations (check := false)).run with
  | .ok side => return (declarations, { side with equations := side.names })
  | .error finding => throw (.userError finding.message)

private def conclusion : Expr → Expr
  | .forallE _ _ body _ => conclusion body
  | other => other

/-- What the target itself fixes, and no solution that keeps it may rest on. -/
private def flawsOf (imports : Imports) (target : Replayed) (holes : Array Name) (policy : Policy) : BaseIO (Array Finding) := do
  let fixed (name : Name) := (if target.owns name then target.find? name else none).map fun
    | .thmInfo v => if holes.contains name then .thmInfo { v with value := v.type } else .thmInfo v
    | .defnInfo v => if isExample name && holes.contains name then .defnInfo { v with value := v.type } else .defnInfo v
    | other => other
  let mut reached := #[]
  for declaration in declarationsOf fixed holes do
    for info in (namesOf declaration).filterMap fixed do
      reached := reached ++ if info matches .axiomInfo _ then #[info.name]
        else (dependencies fixed info).filter fun used => !target.owns used && used != ``sorryAx
  let isPermitted (name : Name) := policy.permitted.contains name || (policy.allowNative && (target.claimOf? name).isSome)
  return (← audit imports target reached isPermitted).findings.extract 0 1 |>.map fun finding =>
    ⟨"invalid-target", .anonymous, s!"no solution can pass: the target's statement depends on what it may not: {finding.message}"⟩

/-- `frames` holds the target's declarations, and perhaps those of the target with its true answers. -/
def grade (imports : Imports) (actual : Replayed) (policy : Policy) (holes : Array Hole) (frames : Array ByteArray) :
    JudgeM Audit := do
  let (declarations, expected) ← replayTarget imports frames[0]!
  let names ← holes.mapM (nameAt declarations ·.index)
  if let some name := names.find? fun name => (conclusion (expected.typeOf name)).isAppOf ``sorryAx then
    throw ⟨"invalid-target", .anonymous, s!"{display name} asks for nothing: its statement is itself a `sorry`"⟩
  -- A name on the list means the axiom of the imports or of the target, not the submission's idea of it.
  let permitted ← policy.permitted.filterM fun name =>
    return !actual.owns name || (← Compare.run { expected, actual, holes := names } (Compare.constants name name)).isOk
  let actual ← actual.withEquations imports permitted
  let context : Compare.Context := { expected, actual, holes := names }
  let walk (roots : Array Name) := audit imports actual roots (permitted ++ policy.established).contains
  let asking ← names.filterM (expected.asksForAnswer ·)
  let isClean (filled : Filled) := (·.findings.isEmpty) <$> walk #[filled.name]
  -- Whoever chooses the answer can choose a wrong one, and disprove that.
  let attempts ← (holes.zip names).mapM fun (hole, name) =>
    return (hole, name, ← observing (fill context hole name isClean (policy.allowDisproof && asking.isEmpty)))

  let mut results : Array (Name × Array Finding) := #[]
  let mut answers := #[]
  for (_, name, attempt) in attempts do
    match attempt with
    | .error finding => results := results.push (name, #[finding])
    | .ok filled =>
      results := results.push (name, (← walk #[filled.name]).findings)
      if asking.contains name then answers := answers ++ (← showAnswers context name filled)
  -- Only for a finished proof, or the true answer could be found by guessing with `sorry`.
  let truth ← if results.all (·.2.isEmpty) then frames[1]?.mapM (replayTarget imports ·) else pure none
  results ← (results.zip attempts).mapM fun ((name, findings), hole, _, attempt) => do
    let (true, .ok filled) := (findings.isEmpty && asking.contains name, attempt) | return (name, findings)
    try
      if policy.computableAnswers then requireComputable actual filled.name
      if let some (_, truth) := truth then requireTrueAnswer context truth hole name filled
      return (name, #[])
    catch finding => return (name, #[finding])

  let filled := attempts.filterMap (·.2.2.toOption)
  let findings := results.foldl (· ++ ·.2) #[]
  let unfilled := attempts.filterMap fun (_, name, attempt) => if attempt.isOk then none else some name
  let partlyFixed := if unfilled.isEmpty then #[] else names.filter fun name =>
    (expected.find? name).bind bodyOf |>.any (!Compare.isWhollySorry ·)
  let flaws ← if findings.isEmpty then pure #[] else flawsOf imports expected names policy
  return {
    axioms := (← walk (filled.map (·.name))).axioms
    findings := flaws ++ findings
    roots := actual.placesOf (filled.map (·.name) ++ actual.equations)
    more := [
      ("hole_findings", toJson (results.map fun ((name, findings) : Name × Array Finding) =>
        (if isExample name then "example" else toString (userName name), findings.map Finding.reason))),
      ("answers", toJson answers), ("answers_checked", toJson truth.isSome), ("disproved", toJson (filled.any (·.isDisproof))),
      ("holes_lack_equations", toJson (expected.lackingEquations partlyFixed, actual.lackingEquations partlyFixed))] }

end Driver
