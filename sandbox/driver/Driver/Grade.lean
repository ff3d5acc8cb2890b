import Driver.Answers
import Driver.Code
import Driver.Computable
import Driver.Decode
import Driver.Shown
/-! Grades a submission against a target's holes. Start at `grade`. -/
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
  /-- See `Computable.Context`. -/
  replaced : Array String
  /-- Whether the target has tests, for which the solution's code will be compiled anew. -/
  hasTests : Bool

def Policy.read (request : Json) (side : Replayed) : IO Policy := do
  let flag (key : String) : IO Bool := return (← field (Option Bool) request key).getD false
  let established := (← field (Option (Array Nat)) request "established").getD #[]
  return {
    permitted := ← namesIn request "permitted", established := established.filterMap (side.names[·]?)
    allowNative := ← flag "allow_native", allowDisproof := ← flag "allow_disproof"
    computableAnswers := ← flag "computable_answers", hasTests := ← flag "has_tests"
    replaced := (← field (Option (Array String)) request "replaced").getD #[] }

/-- Adds to an audit the indices of the native claims that are still to be evaluated. The claims that have been evaluated
are reported as the single axiom `Lean.ofReduceBool`, which stands for trust in the compiler. -/
def Audit.withClaims (audit : Audit) (side : Replayed) (policy : Policy) : Audit :=
  let isOpen (name : Name) := audit.axioms.contains name && !policy.established.contains name && (side.claimOf? name).isSome
  let claims := if policy.allowNative then (List.range side.names.size).filter (isOpen side.names[·]!) else []
  let others := audit.axioms.filter (!policy.established.contains ·)
  let mayPass := audit.findings.all fun finding => finding.reason == "unconfirmed-answer" || (finding.reason == "axiom" && !claims.isEmpty)
  let toRun := claims.toArray.map (side.names[·]!) ++ if mayPass && policy.hasTests then audit.roots.map (side.names[·]!) else #[]
  let code := side.reachedByCode (toRun.filter fun name => !(side.find? name matches some (.thmInfo _)))
  { audit with
    axioms := if others.size < audit.axioms.size then others.push `Lean.ofReduceBool else others
    more := ("claims", toJson claims) :: ("code_lacks_equations", toJson (({ side with equations := side.names }).lackingEquations code)) :: audit.more }

def replayTarget (imports : Imports) (data : ByteArray) : IO (Array Declaration × Replayed) := do
  let declarations ← IO.ofExcept (decode data)
  match ← (replay imports.env declarations (check := false)).run with
  | .ok side => return (declarations, { side with equations := side.names })
  | .error finding => throw (.userError finding.message)

private def conclusion : Expr → Expr
  | .forallE _ _ body _ => conclusion body
  | other => other

/-- Finds a forbidden axiom in the parts of the target that a solution may not change. No solution could pass then,
so the target is at fault. -/
private def flawsOf (imports : Imports) (target : Replayed) (holes : Array Name) (policy : Policy) : BaseIO (Array Finding) := do
  let fixed (name : Name) := (target.findOwn? name).map fun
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

/-- A name on the policy's list means the axiom of the imports or of the target, not the submission's idea of it. -/
def permittedIn (context : Compare.Context) (policy : Policy) : IO (Array Name) :=
  policy.permitted.filterM fun name => pure (!context.actual.owns name) <||> Compare.isShared context name

/-- A `csimp` rule can be local, and then leaves no mark. One that is proved changes no result, so only a theorem
of that form that is not proved counts as a replacement. -/
private def replacedUnproved (side : Replayed) (isProved : Name → BaseIO Bool) : BaseIO (Array String) :=
  side.names.filterMapM fun name => do
    let some (_, .const replaced _, .const ..) := (side.typeOf name).eq? | return none
    return if ← isProved name then none else some (toString replaced)

/-- What is wrong with the code or the answers that a hole was given, once all proofs are finished. -/
private def judgeData (sides : Sides) (policy : Policy) (replaced : Array String) (hole : Hole) (name : Name) (filled : Filled)
    (answers : Array Answer) : IO (Array Finding) := do
  let mut findings := #[]
  let isCode := !hole.isNoncomputable && answers.isEmpty
  if (isCode || policy.computableAnswers) && (← sides.expected.hasOpenBody name) then
    if let some cause ← whyNotCode sides.actual replaced filled.name then
      findings := findings.push ⟨"noncomputable", filled.name, s!"{display name} has to be computable, but {cause}"⟩
  for answer in answers do
    match ← ruleOn sides answer with
    | .confirmed => pure ()
    | .refuted cause => findings := findings.push ⟨"wrong-answer", filled.name, s!"the answer for {display name} {cause}"⟩
    | .unconfirmed cause => findings := findings.push ⟨"unconfirmed-answer", filled.name, s!"the answer for {display name} {cause}"⟩
  return findings

/-- `frames` holds the target's declarations, and perhaps those of the target with its true answers. -/
def grade (imports : Imports) (actual : Replayed) (policy : Policy) (holes : Array Hole) (frames : Array ByteArray) :
    JudgeM Audit := do
  let (declarations, expected) ← replayTarget imports frames[0]!
  let names ← holes.mapM (nameAt declarations ·.index)
  if let some name := names.find? fun name => (conclusion (expected.typeOf name)).isAppOf ``sorryAx then
    throw ⟨"invalid-target", .anonymous, s!"{display name} asks for nothing: its statement is itself a `sorry`"⟩
  let permitted ← permittedIn { expected, actual, holes := names } policy
  let actual ← actual.withEquations imports permitted
  let context : Compare.Context := { expected, actual, holes := names }
  let walk (roots : Array Name) := audit imports actual roots (permitted ++ policy.established).contains
  let isProved (name : Name) := (·.findings.isEmpty) <$> walk #[name]
  -- The kernel does not look into a `partial` definition, but its code runs, and an unproved cast could derail that.
  let withBodies (name : Name) := #[name] ++ if actual.find? name matches some (.thmInfo _) then #[] else
    (actual.reachedByCode #[name]).filter fun reached => reached == nameOfPartialBody reached.getPrefix
  let asking ← names.filterM (expected.asksForData ·)
  -- Whoever chooses the answer can choose a wrong one, and disprove that.
  let attempts ← (holes.zip names).mapM fun (hole, name) =>
    return (hole, name, ← observing (fill context hole name (isProved ·.name) (policy.allowDisproof && asking.isEmpty)))

  let mut results : Array (Name × Array Finding) := #[]
  let mut shown := #[]
  for (_, name, attempt) in attempts do
    match attempt with
    | .error finding => results := results.push (name, #[finding])
    | .ok filled =>
      results := results.push (name, (← walk (withBodies filled.name)).findings)
      if asking.contains name then shown := shown ++ (← showFillings context name filled)

  let mut allAnswers := #[]
  -- Only for finished proofs, or the true answer could be found by guessing with `sorry`.
  if results.all (·.2.isEmpty) && !asking.isEmpty then
    let sides : Sides := { context with imports, truth := (← frames[1]?.mapM (replayTarget imports ·)).map (·.2) }
    let replaced := policy.replaced ++ (← replacedUnproved actual isProved)
    results := #[]
    for (hole, name, attempt) in attempts do
      let (true, .ok filled) := (asking.contains name, attempt) | results := results.push (name, #[]); continue
      let answers ← answersOf sides hole name filled
      allAnswers := allAnswers ++ answers
      results := results.push (name, ← judgeData sides policy replaced hole name filled answers)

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
    frames := ← (if findings.any (·.reason == "unconfirmed-answer") then (#[·]) <$> answersAsData actual allAnswers else pure #[])
    more := [
      ("hole_findings", toJson (results.map fun ((name, findings) : Name × Array Finding) =>
        (if isExample name then "example" else toString (userName name), findings.map Finding.reason))),
      ("answers", toJson shown), ("answers_checked", toJson (allAnswers.any (·.truth.isSome))), ("disproved", toJson (filled.any (·.isDisproof))),
      ("holes_lack_equations", toJson (expected.lackingEquations partlyFixed, actual.lackingEquations partlyFixed))] }

end Driver
