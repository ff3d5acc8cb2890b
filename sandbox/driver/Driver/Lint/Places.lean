import Driver.Versions
/-! What may be assumed at each place in a statement? -/
open Lean Meta
namespace Driver.Lint

/-- Where a part of a statement stands. -/
structure Place where
  /-- The variables in scope, and all that is assumed of them there. -/
  scope : Array Expr := #[]
  /-- The terms that it lies in, the nearest first. -/
  within : List Expr := []
  /-- In a hypothesis, how much of `scope` was bound outside it. -/
  outside : Option Nat := none

private def isConnective (e : Expr) : Bool := [``And, ``Or].any (e.isAppOfArity · 2)

/-- Calls `visit` on each part, except proofs, instances and types. Under `∃` the whole body is assumed, as a witness satisfies it.
In the body of a function, parts that use its argument are skipped, unless it is known what the argument ranges over. -/
partial def visitParts (visit : Place → Expr → MetaM Unit) (place : Place) (e : Expr) : MetaM Unit := do
  let e := e.consumeMData
  unless e.hasLooseBVars do visit place e
  let inner := { place with within := e :: place.within }
  let assuming (place : Place) (claim part : Expr) : MetaM Unit :=
    withLocalDeclD `assumed claim fun h => visitParts visit { place with scope := place.scope.push h } part
  let ranging (function : Expr) (range : Expr → MetaM Expr) : MetaM Unit :=
    withLocalDeclD function.bindingName! function.bindingDomain! fun x => do
      assuming { inner with scope := inner.scope.push x } (← range x) (function.beta #[x])
  let arguments := e.getAppArgs
  if e.hasLooseBVars || e.isLambda then
    (if e.isLambda then #[e.bindingBody!] else arguments).forM (visitParts visit inner)
  else if e.isForall then
    forallTelescope e fun xs conclusion => do
      let inner := { inner with scope := inner.scope ++ xs }
      for x in xs do
        if ← isProof x then visitParts visit { inner with outside := inner.outside <|> some inner.scope.size } (← inferType x)
      visitParts visit inner conclusion
  else if e.isLet then
    visitParts visit place (e.letBody!.instantiate1 e.letValue!)
  else if isConnective e then
    let other (claim : Expr) := if e.isAppOf ``Or then mkNot claim else claim
    assuming inner (other arguments[1]!) arguments[0]!
    assuming inner (other arguments[0]!) arguments[1]!
  else if e.isAppOfArity ``ite 5 then
    visitParts visit inner arguments[1]!
    assuming inner arguments[1]! arguments[3]!
    assuming inner (mkNot arguments[1]!) arguments[4]!
  else if [``Exists, `ExistsUnique, `setOf].any (e.isAppOfArity · 2) && e.appArg!.isLambda then
    ranging e.appArg! fun x => pure (e.appArg!.beta #[x])
  else if [`Finset.sum, `Finset.prod].any (e.isAppOfArity · 5) && e.appArg!.isLambda then
    visitParts visit inner arguments[3]!
    ranging e.appArg! fun x => mkAppOptM ``Membership.mem #[none, none, none, arguments[3]!, x] <|> mkAppM ``Membership.mem #[x, arguments[3]!]
  else unless e.isAppOf ``dite || (← isMatcherApp e) do
    for argument in arguments, parameter in (← getFunInfoNArgs e.getAppFn arguments.size).paramInfo do
      if parameter.isExplicit && !parameter.isProp then visitParts visit inner argument

/-- Those of the variables and hypotheses that bear on `e`, directly or through other hypotheses. -/
partial def bearingOn (scope : Array Expr) (e : Expr) : MetaM (Array Expr) := do
  let types ← scope.mapM inferType
  let mentions (e x : Expr) := e.containsFVar x.fvarId!
  let rec grow (found : Array Expr) : Array Expr :=
    let known := (scope.zip types).filter (found.contains ·.1)
    let more := (scope.zip types).filter fun (x, type) => found.contains x || found.any (mentions type) || known.any (mentions ·.2 x)
    if more.size == found.size then found else grow (more.map (·.1))
  return grow (scope.filter (mentions e))

end Driver.Lint
