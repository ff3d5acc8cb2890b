import Driver.Compare
/-!
Is a term an explicit answer, or could it be the question in disguise?

An explicit term is built from constructors and from a fixed vocabulary of operations, with the library's own
instances. Each condition in it is solved for a variable, as `x ≤ 2` is and `x ^ 2 = 4` is not.
-/
open Lean Meta
namespace Driver.Explicit

/-- The constants of numerals, and of tuples, sets and vectors of them. A name that the imports do not have matches nothing. -/
def plainWords : List Name := [
  ``OfNat.ofNat, ``OfScientific.ofScientific, ``Neg.neg, ``HDiv.hDiv, `Inv.inv, `Nat.cast, `Int.cast, `Rat.cast,
  ``Char.ofNat, ``True, ``False, ``Not, ``Or, ``Eq, `Top.top, `Bot.bot, `WithTop.some, ``Insert.insert, ``Singleton.singleton,
  ``EmptyCollection.emptyCollection, `setOf, `Set.ofPred, `Set.univ, `List.toArray, `Matrix.vecCons, `Matrix.vecEmpty,
  `Matrix.of, ``Prod.fst, ``Prod.snd, ``Prod.casesOn, ``id]

/-- What else a closed form is written with. -/
def closedFormWords : List Name := [
  ``HAdd.hAdd, ``HSub.hSub, ``HMul.hMul, ``HPow.hPow, ``HMod.hMod, `HSMul.hSMul, `abs, ``Max.max, ``Min.min, ``ite,
  `Nat.factorial, `Nat.choose, `Nat.floor, `Nat.ceil, `Int.floor, `Int.ceil, `Real.sqrt, `Real.pi, `Real.exp, `Real.log,
  `Real.sin, `Real.cos, `Real.tan, `Real.arctan, `Complex.I, `Complex.ofReal, `Polynomial.X, `Polynomial.C, `DFunLike.coe,
  ``And, ``Ne, ``LT.lt, ``LE.le, ``GT.gt, ``GE.ge, ``Dvd.dvd, `Even, `Odd, `Nat.ModEq, `Int.ModEq, ``Union.union,
  `Set.Icc, `Set.Ico, `Set.Ioc, `Set.Ioo, `Set.Ici, `Set.Ioi, `Set.Iic, `Set.Iio, `Finset.Icc, `Finset.Ico, `Finset.range]

structure Vocabulary where
  words : List Name
  /-- The target's own constants that the solution has unchanged. They are not unfolded. -/
  shared : List Name := []
  /-- The answer's own type. The target fixes the types in it, so they hide nothing. -/
  given : Expr := .sort .zero
  /-- Whether a condition may be other than solved for a variable. -/
  anyCondition : Bool := false
  quantifies : Bool := false
  /-- Whether division that rounds is allowed. It is a computation, where a fraction is a numeral. -/
  rounds : Bool := true

private def isLiteral (e : Expr) : Bool :=
  e.isAppOfArity ``OfNat.ofNat 3 || e.isConstOf ``Bool.true || e.isConstOf ``Bool.false

/-- The variable that a term is, or is a component, a remainder or the size of. -/
private partial def variableOf (e : Expr) : Option FVarId :=
  if let .proj _ _ inner := e then variableOf inner
  else if e.isAppOfArity ``HMod.hMod 6 then variableOf (e.getArg! 4)
  else if [``Prod.fst, ``Prod.snd, `abs, `Nat.cast, `Int.cast].any e.isAppOf && e.isApp then variableOf e.appArg!
  else if let .fvar id := e then some id else none

private def isSolved (operands : Array Expr) : Bool :=
  operands.all isLiteral || operands.any fun operand =>
    (variableOf operand).any fun id => (operands.filter (·.containsFVar id)).size == 1

private def isConnective (name : Name) : Bool :=
  [``True, ``False, ``Not, ``Or, ``And, ``Iff, ``ite, ``Prod.casesOn, `Top.top, `Bot.bot].contains name

/-- Throws the first part of the term that is not explicit, if there is one. -/
private partial def check (side : Replayed) (vocabulary : Vocabulary) (e : Expr) (isInstance := false) : ExceptT MessageData MetaM Unit := do
  let e := e.consumeMData.headBeta
  let refuse : ExceptT MessageData MetaM Unit := do
    throwThe MessageData (← withOptions (·.setBool `pp.explicit isInstance) (addMessageContextFull (toMessageData e)))
  let go := (check side vocabulary ·)
  if ← isProof e <||> pure (vocabulary.given.find? (· == e)).isSome <&&> isTypeFormer e <&&> notM (isProp e) then return
  match e with
  | .lit _ | .sort _ | .fvar _ => return
  | .proj name _ inner => if isInstance || name == ``Prod then check side vocabulary inner isInstance else refuse
  | .letE _ _ value body _ => check side vocabulary (body.instantiate1 value) isInstance
  | .lam name type body info | .forallE name type body info =>
    if e.isForall && !vocabulary.quantifies && (← isProp e) && !(← isProp type) then refuse
    go type
    withLocalDecl name info type fun x => check side vocabulary (body.instantiate1 x) isInstance
  | _ =>
    let (head, arguments) := (e.getAppFn, e.getAppArgs)
    let infos := (← getFunInfoNArgs head arguments.size).paramInfo
    let operands := (arguments.zip infos).filterMap fun (argument, info) => if info.isExplicit then some argument else none
    if let .const name _ := head then
      let (env, isCondition) := (← getEnv, ← isProp e)
      let isShared := vocabulary.shared.contains (if let some (.ctorInfo v) := side.find? name then v.induct else name)
      let isKnown :=
        if isInstance then isShared || isInstanceIn env name || env.isProjectionFn name || name == ``inferInstance
        else vocabulary.words.contains name || side.find? name matches some (.ctorInfo _)
      unless (isShared || !side.owns name) && (isKnown || (!isCondition && (← isType e))) do refuse
      if isCondition && !(vocabulary.anyCondition || isConnective name || isSolved operands) then refuse
      if name == ``HDiv.hDiv && !vocabulary.rounds && arguments[0]?.any fun type => type.isConstOf ``Nat || type.isConstOf ``Int then refuse
    else go head
    -- The parameters of a constructor, such as the condition of a subtype, belong to its type.
    let parameters := if let some (.ctorInfo v) := head.constName?.bind side.find? then v.numParams else 0
    for argument in arguments, index in [0:arguments.size] do
      let isInstance := infos[index]?.any (·.isInstImplicit)
      -- Every way to decide a proposition gives the same result.
      unless index < parameters || isInstance && (← whnfR (← inferType argument)).getForallBody.isAppOf ``Decidable do
        check side vocabulary argument isInstance

end Explicit

/-- The term with the side's own definitions unfolded, except those that are `kept`. -/
def Replayed.unfoldOwn (side : Replayed) (e : Expr) (kept : Name → Bool := fun _ => false) : IO Expr :=
  side.runMeta <| Core.transform e fun part => do
    if part.isHeadBetaTarget then return .visit part.headBeta
    let .const name levels := part.getAppFn | return .continue
    let some info := if kept name then none else side.findOwn? name | return .continue
    let (false, some body) := (info matches .opaqueInfo _, bodyOf info) | return .continue
    return .visit (mkAppN (body.instantiateLevelParams info.levelParams levels) part.getAppArgs)

/-- A part of the term that is not explicit, as text; or none if all of it is. -/
def whatIsNotExplicit (side : Replayed) (vocabulary : Explicit.Vocabulary) (e : Expr) : IO (Option String) := do
  try
    side.runMeta do
      match ← (Explicit.check side vocabulary e).run with
      | .ok () => return none
      | .error part => return some (← part.toString)
  catch _ => return "a term that Lean cannot take apart"

end Driver
