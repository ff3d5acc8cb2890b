import Driver.Lint.Values
/-! For which values is a statement false? The search builds a proof of its negation, and the kernel has the last word. -/
open Lean Meta
namespace Driver.Lint

/-- A proof of `False`, with the values that it chose and the part of the statement that fails for them. -/
structure Refutation where
  proof : Expr
  values : Array (Name × Expr) := #[]
  failing : Expr

/-- A variable, instance or hypothesis of a statement. Until it is chosen, its `value` is `self`, or what a hypothesis defines it as. -/
private structure Binder where
  self : Expr
  name : Name
  type : Expr
  value : Expr
  isProof : Bool
  isInstance : Bool

private def substitute (x value e : Expr) : MetaM Expr :=
  if e.containsFVar x.fvarId! then Core.betaReduce (e.replaceFVar x value) else pure e

private def choose (x value : Expr) (binders : Array Binder) : MetaM (Array Binder) :=
  binders.mapM fun one => return { one with type := ← substitute x value one.type, value := ← substitute x value one.value }

/-- The variable that a hypothesis such as `x = 2 * y` or `∀ n, f n = n + 1` defines, and its value.
A search among small values would never satisfy such a hypothesis. -/
private def definitionIn (hypothesis : Expr) (isOpen : Expr → Bool) : MetaM (Option (Expr × Expr)) :=
  forallTelescope hypothesis fun bound equation => do
    let some (_, left, right) := equation.eq? | return none
    [(left, right), (right, left)].findSomeM? fun (defined, body) => do
      let (x, arguments) := (defined.getAppFn, defined.getAppArgs)
      unless isOpen x && arguments.all bound.contains && distinct arguments == arguments do return none
      let value ← mkLambdaFVars arguments body
      return if (bound.push x).any (value.containsFVar ·.fvarId!) then none else some (x, value)

private def bindersOf (claim : Expr) : MetaM (Array Binder) := forallTelescope claim fun xs _ => do
  let mut binders ← xs.mapM fun x => do
    let declared ← x.fvarId!.getDecl
    let isInstance := declared.binderInfo.isInstImplicit
    return { self := x, name := declared.userName, type := declared.type, value := x, isProof := ← isProof x, isInstance : Binder }
  for place in [0:binders.size] do
    let some hypothesis := binders[place]? | continue
    let isOpen (x : Expr) := binders.any fun one => one.self == x && one.value == x
    if let some (x, value) ← if hypothesis.isProof then definitionIn hypothesis.type isOpen else pure none then
      binders ← choose x value binders
  return binders

private def sides (e : Expr) : Expr × Expr := (e.appFn!.appArg!, e.appArg!)

private def negation (claim : Expr) (found : Refutation) : Expr := .lam `given claim found.proof .default

mutual
/-- Chooses all the binders, and goes on with their values. A hypothesis is tried as soon as it can be. -/
private partial def assign (binders : Array Binder) (next : Array Binder → OptionT SearchM Refutation) : OptionT SearchM Refutation := do
  guard (← spend 1)
  let ready := binders.filter fun one => one.value == one.self && !one.type.hasFVar
  let some one := ready.find? (fun one => one.isProof || one.isInstance) <|> ready[0]?
    | if binders.any (·.value.hasFVar) then failure else next binders
  let candidates ←
    if one.isInstance then pure #[← OptionT.mk (m := SearchM) (instanceOf one.type)]
    else if one.isProof then pure #[← prove one.type]
    else pure ((← OptionT.lift (hinted one.name one.type)).toArray ++ (← valuesOf one.type).extract 0 (← read).breadth)
  candidates.foldl (init := failure) fun earlier value => earlier <|> do assign (← choose one.self value binders) next

/-- A proof of a closed proposition. -/
private partial def prove (claim : Expr) : OptionT SearchM Expr := do
  guard (← spend 1)
  if let some (holds, proof) ← OptionT.lift (byKernel claim true) then return ← (if holds then pure proof else failure)
  let (a, b) := if claim.getAppNumArgs == 2 then sides claim else (claim, claim)
  match claim.getAppFn, claim.getAppNumArgs with
  | .const ``And _, 2 => return mkApp4 (mkConst ``And.intro) a b (← prove a) (← prove b)
  | .const ``Or _, 2 => (mkApp3 (mkConst ``Or.inl) a b <$> prove a) <|> (mkApp3 (mkConst ``Or.inr) a b <$> prove b)
  | .const ``Exists levels, 2 =>
    ((← valuesOf a).extract 0 (← read).breadth).foldl (init := failure) fun earlier value =>
      earlier <|> (mkApp4 (mkConst ``Exists.intro levels) a b value <$> prove (b.beta #[value]))
  | .const ``Not _, 1 => negation claim.appArg! <$> refute claim.appArg! (.bvar 0)
  | _, _ => OptionT.mk (bySimplifying claim) <|> do prove (← unfolded claim)

/-- A proof of `False` from `given`, which proves the closed proposition. -/
private partial def refute (claim given : Expr) : OptionT SearchM Refutation := do
  guard (← spend 1)
  let claim := claim.consumeMData
  if claim.isForall then
    return ← assign (← bindersOf claim) fun binders => do
      let values := binders.map (·.value)
      let found ← refute (← Core.betaReduce (← instantiateForall claim values)) (mkAppN given values)
      let shown := binders.filter fun one => !one.isProof && !one.isInstance
      return { found with values := shown.map (fun one => (one.name, one.value)) ++ found.values }
  let denied (proof : Expr) : Refutation := { proof := .app proof given, failing := claim }
  if let some (holds, proof) ← OptionT.lift (byKernel claim true) then return ← (if holds then failure else pure (denied proof))
  let (a, b) := if claim.getAppNumArgs == 2 then sides claim else (claim, claim)
  let part (name : Name) := mkApp3 (mkConst name) a b given
  match claim.getAppFn, claim.getAppNumArgs with
  | .const ``And _, 2 => refute a (part ``And.left) <|> refute b (part ``And.right)
  | .const ``Iff _, 2 => (do refute b (.app (part ``Iff.mp) (← prove a))) <|> (do refute a (.app (part ``Iff.mpr) (← prove b)))
  | .const ``Not _, 1 => return { proof := .app given (← prove claim.appArg!), failing := claim }
  | _, _ => (denied <$> OptionT.mk (bySimplifying (mkNot claim))) <|> do refute (← unfolded claim) given

/-- What a named property, such as a specification, says. -/
private partial def unfolded (claim : Expr) : OptionT SearchM Expr := do
  let result ← OptionT.mk (m := SearchM) (attempt (whnf claim))
  guard (result != claim && (result.isForall || [``And, ``Or, ``Iff, ``Exists].any result.isAppOf))
  return result
end

private partial def numbersIn (e : Expr) (found : Array Nat := #[]) : Array Nat :=
  match e.find? fun | .lit (.natVal n) => n > 3 && !found.contains n | _ => false with
  | some (.lit (.natVal n)) => if found.size < 8 then numbersIn e (found.push n) else found
  | _ => found

/-- Searches for a counterexample. It is returned only if the kernel accepts its proof, and that rests on permitted axioms alone. -/
def counterexample (imports : Imports) (permitted : Array Name) (claim : Expr) (budget : Nat) (hints : Array (String × String) := #[]) :
    StateRefT Spent MetaM (Option Refutation) := withLCtx {} #[] do
  let search : Search := { numbers := numbersIn claim, hints }
  modify ({ · with left := budget })
  let small := [1, 2, 4, 8, 16, 32, mostValues].findSomeM? fun breadth => (refute claim (.bvar 0)).run.run { search with breadth }
  let whole : SearchM (Option Refutation) := do
    modify ({ · with left := 1 })
    let some (false, proof) ← byKernel claim false | return none
    return some { proof := .app proof (.bvar 0), failing := claim }
  let some found ← (do if let some found ← small then return some found else whole.run search) | return none
  let name := `_leanref_counterexample
  let (some env, _) ← checked name (mkNot claim) (negation claim found) (steps := 10000000) | return none
  return if (← imports.axiomsOfEach env #[name]).all (·.all permitted.contains) then some found else none

end Driver.Lint
