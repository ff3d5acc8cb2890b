import Driver.Compare
/-! Which statement does a theorem deny? A disproof may push its negation inwards, as a counterexample does. -/
open Lean
namespace Driver

/-- The instances of `<` and `≤` for the linear orders on which a negated inequality may be turned round. -/
private def linearOrders : List (Name × Name) :=
  [(``instLTNat, ``instLENat), (``Int.instLTInt, ``Int.instLEInt), (`Rat.instLT, `Rat.instLE), (`Real.instLT, `Real.instLE)]

/-- An inequality as whether it is strict, its type, its instance, its lesser side and its greater side. -/
private def inequality? (e : Expr) : Option (Bool × Expr × Name × Expr × Expr) := do
  let (.const relation _, #[type, .const order _, a, b]) := (e.getAppFn, e.getAppArgs) | none
  let (isStrict, isReversed) ← [(``LT.lt, true, false), (``LE.le, false, false), (``GT.gt, true, true), (``GE.ge, false, true)].lookup relation
  return if isReversed then (isStrict, type, order, b, a) else (isStrict, type, order, a, b)

private def deniedInequality? (side : Replayed) (wanted given : Expr) : Option Expr := do
  let ((wasStrict, _, wantedOrder, _), (isStrict, type, order, lesser, greater)) := (← inequality? wanted, ← inequality? given)
  guard (wasStrict != isStrict && !side.owns order)
  guard (linearOrders.contains (if isStrict then (order, wantedOrder) else (wantedOrder, order)))
  let operands := if wanted.isAppOf ``GT.gt || wanted.isAppOf ``GE.ge then #[lesser, greater] else #[greater, lesser]
  return mkAppN wanted.getAppFn (#[type, .const wantedOrder []] ++ operands)

/-- A statement that is false if `given` is true. It is made of `given`'s own parts, and `wanted` only chooses
among the laws of logic, so that the two come out alike if they can. -/
partial def denied? (side : Replayed) (wanted given : Expr) : Option Expr := do
  let (wanted, given) := (wanted.consumeMData, given.consumeMData)
  let go := denied? side
  let body (e : Expr) := if let .lam _ _ inner _ := e then inner else .app (e.liftLooseBVars 0 1) (.bvar 0)
  let operands (e : Expr) := (e.appFn!.appArg!, e.appArg!)
  if wanted.isAppOfArity ``Not 1 && !given.isAppOf ``Not then return mkNot given
  if given.isAppOfArity ``Not 1 then return given.appArg!
  if let .forallE _ claim (.const ``False _) _ := given then return claim
  if given.isAppOfArity ``Ne 3 then return mkAppN (.const ``Eq given.getAppFn.constLevels!) given.getAppArgs
  if given.isAppOfArity ``Eq 3 && wanted.isAppOf ``Ne then return mkAppN (.const ``Ne given.getAppFn.constLevels!) given.getAppArgs
  if let .forallE name _ conclusion info := wanted then
    guard (given.isAppOfArity ``Exists 2 || given.isAppOfArity ``And 2)
    let (first, second) := operands given
    return .forallE name first (← go conclusion (if given.isAppOf ``And then second.liftLooseBVars 0 1 else body second)) info
  if let .forallE name type conclusion _ := given then
    if wanted.isAppOfArity ``Exists 2 then
      return mkApp2 wanted.getAppFn type (.lam name type (← go (body wanted.appArg!) conclusion) .default)
    guard (wanted.isAppOfArity ``And 2 && !conclusion.hasLooseBVar 0)
    return mkAnd type (← go wanted.appArg! (conclusion.lowerLooseBVars 1 1))
  if (wanted.isAppOfArity ``And 2 && given.isAppOfArity ``Or 2) || (wanted.isAppOfArity ``Or 2 && given.isAppOfArity ``And 2) then
    let ((a, b), (x, y)) := (operands wanted, operands given)
    return mkApp2 wanted.getAppFn (← go a x) (← go b y)
  deniedInequality? side wanted given

/-- Instances of a statement at low universe levels. A disproof of any one instance disproves the statement. -/
def atLowUniverses (statement : Expr) : List Expr :=
  let parameters := (collectLevelParams {} statement).params.toList
  let low := (List.range 3).map Level.ofNat
  let choices := if parameters.length > 4 then parameters.map .param :: low.map (List.replicate parameters.length)
    else parameters.foldr (fun name rest => concatMap (.param name :: low) fun level => rest.map (level :: ·)) [[]]
  choices.map (statement.instantiateLevelParams parameters)

end Driver
