import Driver.Explicit
/-! What does a statement equate its answer with, and does a term only repeat that? -/
open Lean Meta
namespace Driver

private partial def withoutCasts (e : Expr) : Expr :=
  if [`Nat.cast, `Int.cast, `Rat.cast].any (e.isAppOfArity · 3) then withoutCasts e.appArg! else e.consumeMData

/-- Whether the term is the answer, a value or component of it, or says that something belongs to it. -/
private partial def isAbout (isAnswer : Expr → Bool) (e : Expr) : Bool :=
  let e := withoutCasts e
  if let .proj _ _ inner := e then isAbout isAnswer inner
  else if e.isAppOfArity ``Membership.mem 5 then isAbout isAnswer e.appArg! || isAbout isAnswer e.appFn!.appArg!
  else if (e.isAppOf ``Prod.fst || e.isAppOf ``Prod.snd) && e.getAppNumArgs ≥ 3 then isAbout isAnswer (e.getArg! 2)
  else isAnswer e.getAppFn

/-- The terms that the statement equates with the answer, each as a function of the variables that it uses. Where
that is only a variable, as in `(h : x = 6 * 7) : x = answer`, they are what the statement equates variables with. -/
def otherSides (side : Replayed) (statement : Expr) (isAnswer : Expr → Bool) : IO (Array Expr) := side.runMeta do
  let (direct, ofVariables) := (← IO.mkRef (#[] : Array (Option Expr)), ← IO.mkRef (#[] : Array Expr))
  let close (e : Expr) : MetaM Expr := do mkLambdaFVars (← getLCtx).getFVars e (usedOnly := true)
  discard <| transform statement fun part => do
    if part.isAppOfArity ``Eq 3 || part.isAppOfArity ``Iff 2 then
      let (left, right) := (withoutCasts part.appFn!.appArg!, withoutCasts part.appArg!)
      for (one, other) in [(left, right), (right, left)] do
        if (other.find? isAnswer).isSome then continue
        let closed ← if other.isFVar then pure none else some <$> close other
        if isAbout isAnswer one then direct.modify (·.push closed)
        else if one.getAppFn.isFVar then ofVariables.modify (· ++ closed.toArray)
    return .continue
  let found ← direct.get
  let indirect ← ofVariables.get
  return found.filterMap id ++ if found.any (·.isNone) then indirect else #[]

/-- The body of a function, or the condition of a set, without the binders around it. -/
private partial def core (e : Expr) : Expr :=
  match withoutCasts e with
  | .lam _ _ body _ => core body
  | other => if other.isAppOfArity `setOf 2 || other.isAppOfArity `Set.ofPred 2 then core other.appArg! else other

/-- Whether two terms differ at most in which variables they use. -/
private partial def areAlike (a b : Expr) : Bool :=
  match a.consumeMData, b.consumeMData with
  | .bvar _, .bvar _ | .sort _, .sort _ => true
  | .const m _, .const n _ => m == n
  | .lit x, .lit y => x == y
  | .app f x, .app g y | .lam _ f x _, .lam _ g y _ | .forallE _ f x _, .forallE _ g y _ | .letE _ _ f x _, .letE _ _ g y _ =>
    areAlike f g && areAlike x y
  | .proj _ i x, .proj _ j y => i == j && areAlike x y
  | _, _ => false

def repeats (answer otherSide : Expr) : Bool := areAlike (core answer) (core otherSide)

def contains (answer otherSide : Expr) : Bool := (answer.find? (areAlike · (core otherSide))).isSome

end Driver
