import Driver.Lint.Budget
import Driver.Lint.Places
/-! When does Lean's arithmetic differ from that on paper, and where is the difference likely to be meant? -/
open Lean Meta
namespace Driver.Lint

/-- Each rule that applies to an operation, with the condition under which it means what it does on paper. -/
def guardsOf (e : Expr) : MetaM (List (String × Expr)) := do
  let isNonzero (divisor : Expr) : MetaM _ := do
    let guard ← attempt do mkAppM ``Ne #[divisor, ← mkNumeral (← inferType divisor) 0]
    return guard.toList.map ("division-by-zero", ·)
  if e.isAppOfArity `Inv.inv 3 then return ← isNonzero e.appArg!
  unless e.isAppOfArity ``HSub.hSub 6 || e.isAppOfArity ``HDiv.hDiv 6 do return []
  let (type, a, b) := (← whnfR (e.getArg! 2), e.getArg! 4, e.getArg! 5)
  if e.isAppOf ``HSub.hSub then
    unless type.isConstOf ``Nat || type.isConstOf `NNReal do return []
    return [("truncated-subtraction", ← mkLE b a)]
  unless type.isConstOf ``Nat || type.isConstOf ``Int do return ← isNonzero b
  let isExact ← mkEq (← mkAppM ``HMod.hMod #[a, b]) (← mkNumeral type 0)
  return (← isNonzero b) ++ [("truncated-division", mkOr (← mkEq b (← mkNumeral type 0)) isExact)]

/-- Whether it is like `1 / n`, or like `2 / n` in an exponent, where nobody means to round down. -/
def isFraction (place : Place) (e : Expr) : Bool :=
  let isOne (a : Expr) := a.isAppOfArity ``OfNat.ofNat 3 && a.getArg! 1 == mkRawNatLit 1
  let isExponent := place.within.head?.any fun outer => outer.isAppOfArity ``HPow.hPow 6 && outer.appArg! == e
  isOne (e.getArg! 4) || isExponent && (e.getArg! 4).isAppOf ``OfNat.ofNat

/-- Whether only more arithmetic lies between the place and a comparison, other than one that says what a named function returns. -/
private def isCompared (place : Place) : Bool :=
  let isArithmetic (e : Expr) :=
    [``HAdd.hAdd, ``HSub.hSub, ``HMul.hMul, ``HPow.hPow, ``HMod.hMod, ``Neg.neg, ``Nat.cast].any e.isAppOf
  let isCall (e : Expr) := e.getAppFn.isConst && !isArithmetic e && ![``OfNat.ofNat, ``HDiv.hDiv].any e.isAppOf
  (place.within.find? (!isArithmetic ·)).any fun e =>
    if e.isAppOfArity ``Eq 3 then !isCall (e.getArg! 1) && !isCall (e.getArg! 2)
    else [``Ne, ``LT.lt, ``LE.le, ``GT.gt, ``GE.ge, ``Dvd.dvd].any e.isAppOf

/-- Whether the author probably meant Lean's arithmetic here. There are three such cases, and any other is likely a mistake:
* Theorems about programs round down and stop at zero on purpose.
* A true conclusion loses nothing by also covering a zero divisor.
* A hypothesis that defines a function everywhere seldom has to be right at the edge. -/
def isLikelyMeant (rule : String) (place : Place) (e : Expr) : Bool :=
  let ownVariables := place.outside.elim #[] (place.scope.extract · place.scope.size)
  let isDefining := ownVariables.any (e.containsFVar ·.fvarId!)
  match rule with
  | "truncated-subtraction" => isDefining || !isCompared place
  | "truncated-division" => e.hasFVar && !isFraction place e
  | _ => isDefining || (place.outside.isNone && !place.within.any (·.isAppOf ``Exists))

end Driver.Lint
