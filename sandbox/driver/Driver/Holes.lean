import Driver.Audit
import Driver.Disproof
import Driver.Explain
/-! Which declaration of a solution fills a hole of its target? -/
open Lean
namespace Driver

abbrev JudgeM := ExceptT Finding IO

/-- A declaration of a target that a submission has to supply. -/
structure Hole where
  /-- Its index among the target's declarations. -/
  index : Nat
  /-- Whether any declaration with the same statement fills it, whatever its name. -/
  anyName : Bool
  /-- Whether it is an example in a text with `variable`s. A solution may then lack some of its hypotheses, since an
  example takes a `variable` only if its proof uses that. -/
  hasVariables : Bool
  line : Nat
  /-- For a hole that is no theorem: the names of its arguments and of the constants in its type. -/
  takes : Option (Array String)
  /-- Whether it is a definition of something other than a proof. -/
  isDefinition : Bool
  /-- Whether its statement has an implicit variable, which Lean may have bound by itself. -/
  hasImplicit : Bool
  /-- Whether a `sorry` in it is a statement of a `do` block, and more of the block follows. -/
  hasOpenStatement : Bool
  /-- Whether the target marks it `noncomputable`. The worker fills this in. -/
  isNoncomputable : Bool := false
  deriving ToJson, FromJson

structure Filled where
  name : Name
  found : Compare.State
  isDisproof : Bool := false

def nameAt (declarations : Array Declaration) (index : Nat) : IO Name := do
  let some name := declarations[index]?.bind (namesOf · |>.head?) | throw (.userError "no such declaration")
  return name

/-- The ways to drop `count` of the statement's leading hypotheses, among those that the rest does not mention.
Each result implies the statement. -/
private def withoutHypotheses (statement : Expr) (count : Nat) : List Expr :=
  match count, statement with
  | 0, _ => [statement]
  | count + 1, .forallE name type body info =>
    let dropped := if body.hasLooseBVar 0 then [] else (withoutHypotheses body count).map (·.lowerLooseBVars 1 1)
    (dropped ++ (withoutHypotheses body (count + 1)).map (Expr.forallE name type · info)).take 256
  | _, _ => []

private def leadingForalls : Expr → Nat
  | .forallE _ _ body _ => leadingForalls body + 1
  | .mdata _ inner => leadingForalls inner
  | _ => 0

private def missing (side : Replayed) (name : Name) : Finding :=
  if side.unsafeNames.contains name then unsafeFinding name else
  let cause := if !side.names.any (userName · == userName name) then ""
    else if isPrivateName name then " as private. The target does, with `private` or by being a `module`"
    else " as public. In a `module`, that takes `public`"
  ⟨"missing-target", .anonymous, s!"the solution does not declare {display name}{cause}"⟩

private def fillByName (context : Compare.Context) (name : Name) : JudgeM Filled := do
  unless context.actual.owns name do throw (missing context.actual name)
  let isTheorem (side : Replayed) := side.find? name matches some (.thmInfo _)
  if isTheorem context.expected != isTheorem context.actual then
    let kind := if isTheorem context.expected then "a theorem" else "a definition"
    throw ⟨"statement-mismatch", name, s!"{display name} must be {kind}, as in the target"⟩
  match ← Compare.run context (Compare.constants name name) with
  | .ok found => return { name, found }
  | .error culprit =>
    let isStatement := culprit.all (·.1 == name && isTheorem context.expected)
    let message ← explain context ("target", "solution") name name (if isStatement then none else culprit)
    throw ⟨"statement-mismatch", name, message⟩

/-- The solution's declarations that can stand for a hole of any name, the last first. -/
private def candidatesFor (context : Compare.Context) (name : Name) : IO (Array Name) := do
  let isProof ← context.expected.runMeta (Meta.isProp (context.expected.typeOf name))
  let candidates := context.actual.names.reverse.filter fun candidate =>
    match context.actual.find? candidate with
    | some (.thmInfo _) => isExample candidate || !isGenerated candidate
    | some (.defnInfo _) => isExample candidate || !isProof
    | _ => false
  -- Beside a public theorem or an example, a private one is a helper and not the answer.
  let offered := candidates.filter fun candidate => !isPrivateName candidate || isPrivateName name
  return if offered.isEmpty then candidates else offered

private def fillByStatement (context : Compare.Context) (name : Name) (hasVariables : Bool)
    (isClean : Filled → BaseIO Bool) : JudgeM Filled := do
  let (wanted, candidates) := (context.expected.typeOf name, ← candidatesFor context name)
  let mut matching := #[]
  let mut nearest := none
  for candidate in candidates do
    let given := context.actual.typeOf candidate
    let fewer := if hasVariables && isExample candidate then leadingForalls wanted - leadingForalls given else 0
    for statement in if fewer ≤ 8 then withoutHypotheses wanted fewer else [] do
      match ← Compare.run context (Compare.statements statement given) with
      | .ok found =>
        let filled : Filled := { name := candidate, found }
        if ← isClean filled then return filled else matching := matching.push filled
      | .error culprit =>
        -- A lemma that came with the task is no attempt at it.
        if nearest.isNone && (isExample candidate || !context.expected.owns candidate) then
          nearest := some (candidate, culprit)
  if let some filled := matching[0]? then return filled
  let some (candidate, culprit) := nearest
    | throw ⟨"missing-target", .anonymous, "the solution has no example or theorem for the target"⟩
  throw ⟨"statement-mismatch", candidate, ← explain context ("target", "solution") name candidate culprit⟩

/-- The solution's theorems that deny the hole's statement. -/
private def disproofs (context : Compare.Context) (name : Name) : IO (Array Filled) := do
  let wanted := context.expected.typeOf name
  unless ← context.expected.runMeta (Meta.isProp wanted) do return #[]
  (← candidatesFor context name).filterMapM fun candidate => (atLowUniverses wanted).findSomeM? fun statement => do
    let some denied := denied? context.actual statement (context.actual.typeOf candidate) | return none
    return (← Compare.run context (Compare.statements statement denied)).toOption.map ({ name := candidate, found := ·, isDisproof := true })

/-- Finds the solution's declaration that fills a hole. If several fit, one that satisfies `isClean` is preferred. -/
def fill (context : Compare.Context) (hole : Hole) (name : Name) (isClean : Filled → BaseIO Bool)
    (mayDisprove := false) : JudgeM Filled := do
  let direct ← observing (if hole.anyName then fillByStatement context name hole.hasVariables isClean else fillByName context name)
  if mayDisprove && !(← (direct.toOption.elim (pure false) isClean : BaseIO Bool)) then
    let found ← disproofs context name
    for filled in found do
      if ← isClean filled then return filled
    if let (false, some filled) := (direct.isOk, found[0]?) then return filled
  ExceptT.mk (pure direct)

end Driver
