import Driver.Commands
import Driver.Lint.Arithmetic
import Driver.Lint.Counterexample
import Driver.Statement
/-! What in an elaborated statement suggests that it is false, or does not say what its author meant? -/
open Lean Meta
namespace Driver.Lint

/-- Something in a statement that looks wrong. The worker turns it into a message. -/
structure Suspect where
  rule : String
  /-- The part of the statement, or the name of a lemma. -/
  part : String
  /-- The variables' values that show it, and what then holds or fails. -/
  values : Array (String × String) := #[]
  outcome : String := ""
  isLikelyMeant : Bool := false
  deriving ToJson

private def budgetOfStatement := 20000
private def budgetOfOperation := 2500
private def mostOperations := 24

private def shown (e : Expr) : MetaM String := return (← ppExpr e).pretty 100

private def suspect (rule : String) (part : Expr) (found : Refutation) : MetaM Suspect :=
  return { rule, part := ← shown part, outcome := ← shown found.failing
           values := ← found.values.mapM fun (name, value) => return (toString name.eraseMacroScopes, ← shown value) }

/-- The condition `P x` of a statement `∃ x, P x → Q x`. Any `x` that fails the condition proves such a statement. -/
private def escapeOf (e : Expr) : Option Expr := do
  guard (e.isAppOfArity ``Exists 2 && e.appArg!.isLambda)
  let body := e.appArg!.bindingBody!
  let isBound := body.isAppOfArity ``And 2 && [``LT.lt, ``LE.le, ``GT.gt, ``GE.ge, ``Membership.mem].any (body.getArg! 0).isAppOf
  let .forallE _ condition conclusion _ := if isBound then body.appArg! else body | none
  guard (condition.hasLooseBVar 0 && !conclusion.isConstOf ``False)
  return condition

private def idleHypotheses (statement : Expr) : MetaM (Array Suspect) := forallTelescope statement fun xs conclusion => do
  if conclusion.isConstOf ``False then return #[]
  let needed ← bearingOn xs conclusion
  xs.filterMapM fun x => do
    let type ← inferType x
    if needed.contains x || !type.hasFVar || !(← isProof x) then return none
    return some { rule := "unused-hypothesis", part := ← shown type }

private def suspectsIn (find : Expr → Nat → MetaM (Option Refutation)) (statement : Expr) : MetaM (Array Suspect) := do
  let (found, tried) := (← IO.mkRef (← idleHypotheses statement), ← IO.mkRef (#[] : Array (Expr × Bool)))
  let visit (place : Place) (e : Expr) : MetaM Unit := do
    if (escapeOf e).isSome then
      let isImplication ← lambdaTelescope e.appArg! fun _ body => isProp (if body.isForall then body else body.appArg!).bindingDomain!
      if isImplication then found.modify (·.push { rule := "implication-under-exists", part := ← shown e })
    for (rule, guard) in ← guardsOf e do
      -- Hypotheses about a fraction tend to be too hard to satisfy, and would not make it right.
      let isAlwaysWrong := rule == "truncated-division" && isFraction place e
      let scope ← place.scope.filterM fun x => return !(isAlwaysWrong && (← isProof x))
      let claim ← mkForallFVars (← bearingOn scope guard) guard
      let isLikelyMeant := isLikelyMeant rule place e
      if (← tried.get).contains (claim, isLikelyMeant) || (← tried.get).size ≥ mostOperations then continue
      tried.modify (·.push (claim, isLikelyMeant))
      if let some witness ← find claim budgetOfOperation then
        found.modify (·.push { ← suspect rule e witness with isLikelyMeant })
  visitParts visit {} statement
  found.get

/-- The project's and the text's own theorems that prove the statement once definitions are unfolded, which `exact?` does not do. -/
private def closingLemmas (isInProject : Name → Bool) (own : Array ConstantInfo) (statement : Expr) : MetaM (Array Suspect) := do
  let env ← getEnv
  let modules := env.header.moduleData.filter fun data => data.constNames[0]?.any isInProject
  let constants := modules.foldl (· ++ ·.constants) own
  let names := constants.foldl (fun (names : NameSet) info => names.insert info.name) {}
  let used := statement.getUsedConstants.filter names.contains
  let related := constants.filter fun info =>
    info matches .thmInfo _ && !isGenerated info.name && info.type.getUsedConstants.any used.contains
  let closing ← (related.extract 0 200).filterMapM fun info => do
    let proofs := ["", "symm; "].map (s!"{·}apply {userName info.name} <;> assumption")
    proofs.findM? fun proof => return (← byTactic statement [s!"(intros; {proof})"] 200).isSome
  return (closing.extract 0 3).map ({ rule := "closed-by-lemma", part := · })

/-- Examines the declaration of the request's text whose name ends with `suffix`. -/
def probe (imports : Imports) (request : Json) : IO Reply := do
  let (suffix, permitted) := (← field String request "suffix", ← namesIn request "permitted")
  let (hints, searches) := (← field (Array (String × String)) request "hints", ← field Bool request "may_be_false")
  let isInProject ← projectOf imports.env request
  let (earlier, suspects) := (← IO.mkRef (#[] : Array ConstantInfo), ← IO.mkRef (none : Option (Array Suspect)))
  runCommands imports.env request fun step => do
    let some info := step.declared.find? fun info => info.name matches .str .. && info.name.getString!.endsWith suffix
      | earlier.modify (· ++ step.declared); return step.env
    let statement := info.type.instantiateLevelParams info.levelParams (info.levelParams.map fun _ => .zero)
    let (spent, own) := (← IO.mkRef ({} : Spent), ← earlier.get)
    let find (claim : Expr) (budget : Nat) (hints := #[]) : MetaM _ := counterexample imports permitted claim budget hints spent
    let inScope (context : Core.Context) := { context with currNamespace := step.scope.currNamespace, openDecls := step.scope.openDecls }
    suspects.set <| ← runMetaIn step.env <| withTheReader Core.Context inScope do
      unless ← isProp statement do return #[]
      let refuted ← if searches then find statement budgetOfStatement hints else pure none
      let refuted ← refuted.toArray.mapM (suspect "counterexample" statement)
      return refuted ++ (← suspectsIn (find · ·) statement) ++ (← closingLemmas isInProject own statement)
    return step.env
  return { fields := [], frames := #[(toJson (← suspects.get)).compress.toUTF8] }

end Driver.Lint
