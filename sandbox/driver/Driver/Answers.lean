import Driver.Equality
import Driver.Encode
import Driver.Holes
import Driver.Question
/-!
An answer is a value that a target leaves open and that its theorems are about, as in "find x such that …". A solver
could give the question itself as the answer and prove that by `rfl`, so a proof alone does not make an answer right.
`docs/reference/verdicts.md` has the rules in words.
-/
open Lean
namespace Driver

/-- Whether the hole leaves open anything but proofs. -/
def Replayed.asksForData (side : Replayed) (name : Name) : IO Bool :=
  ((side.partsOf name).filter (·.hasSorry)).anyM fun part => return (← side.eraseProofs part).hasSorry

/-- Whether the body of a definition is open, other than in its proofs. -/
def Replayed.hasOpenBody (side : Replayed) (name : Name) : IO Bool := do
  let some (.defnInfo v) := side.find? name | return false
  pure (!(← side.runMeta (Meta.isProp v.type))) <&&> (do
    let parts := (side.partsOf name).filter fun part => part != v.type && part.hasSorry
    parts.anyM fun part => return (← side.eraseProofs part).hasSorry)

/-- Whether the type's values are functions, or structures of functions, as an instance is. -/
private def holdsFunctions (type : Expr) : MetaM Bool := do
  let type ← Meta.whnfR type
  if type.isForall then return true
  let some (.inductInfo { ctors := [constructor], numParams, .. }) := type.getAppFn.constName?.bind (kernelConstant (← getEnv)) | return false
  let fields ← Meta.inferType (mkAppN (.const constructor type.getAppFn.constLevels!) (type.getAppArgs.extract 0 numParams))
  Meta.forallTelescope fields fun fields _ => fields.anyM fun field =>
    return (← Meta.inferType field).isForall && !(← Meta.isProof field)

/-- Whether an open definition is an answer rather than code. Another hole's statement has to mention it. It is then
one if it is an `abbrev`, or a proposition, a set or a type, or else a plain value: no function and no program. -/
def Replayed.isAnswer (target : Replayed) (holes : Array Name) (name : Name) : IO Bool := do
  let some (.defnInfo v) := target.find? name | return false
  let statements := (holes.filter (· != name)).toList.map target.typeOf
  unless (target.reachedFrom (constantsIn statements)).contains name do return false
  if v.hints matches .abbrev then return true
  let isProgram := !Compare.isWhollySorry v.value && (v.value.find? fun part => part.isLambda || part.isLet).isSome
  target.runMeta (Meta.isTypeFormerType v.type <||> return !(isProgram || (← holdsFunctions v.type)))

/-- One answer of a solution. Its terms are closed. -/
structure Answer where
  value : Expr
  /-- The answer's type as the target has it, if the answer is the body of a definition. -/
  type : Expr
  /-- The true answer, if it is known. Its constants are those of the file that holds it. -/
  truth : Option Expr
  usesBoundVariable : Bool := false
  /-- Recognises a mention of this answer in the target's statements. -/
  isMention : Expr → Bool

inductive Ruling
  | confirmed
  | refuted (cause : String)
  | unconfirmed (cause : String)

/-- The solution and the target, and the target with its true answers if that is known. -/
structure Sides extends Compare.Context where
  imports : Imports
  truth : Option Replayed

/-- The data, as opposed to proofs, that `side` has put in place of a hole's `sorry`s: first those in the statement, and
then those in the body. Each is a closed term, paired with whether it uses a variable that is bound around it. -/
private def fillingsOf (target side : Replayed) (name : Name) (filled : Filled) : IO (Array (Expr × Bool) × Array (Expr × Bool)) := do
  let data (fillings : Array Compare.Filling) := fillings.filterMapM fun filling =>
    return if ← side.runMeta (Meta.isProof filling.closed) then none else some (filling.closed, filling.value.hasLooseBVars)
  let inStatement ← data (if (target.typeOf name).hasSorry then filled.found.fillings else #[])
  unless ← target.hasOpenBody name do return (inStatement, #[])
  let partly := filled.found.bodyFillings.filterMap fun (owner, filling) => if name.isPrefixOf owner then some filling else none
  -- A body that is only a `sorry` is not compared, and all of it is the answer.
  if partly.isEmpty then return (inStatement, (((side.find? filled.name).bind bodyOf).map (·, false)).toArray)
  return (inStatement, ← data partly)

/-- The answers that a hole was given. An open body that counts as code is not an answer. -/
def answersOf (sides : Sides) (hole : Hole) (name : Name) (filled : Filled) : JudgeM (Array Answer) := do
  let invalid : Finding := ⟨"invalid-target", .anonymous, s!"the true answer does not fill {display name}"⟩
  let (inStatement, inBody) ← fillingsOf sides.expected sides.actual name filled
  let mut isAnswer ← (pure !inBody.isEmpty <&&> sides.expected.isAnswer sides.holes name : IO Bool)
  let mut truths := #[]
  if let some truth := sides.truth then
    let .ok known ← observing (fill { sides.toContext with actual := truth } hole name fun _ => pure true) | throw invalid
    let (trueStatement, trueBody) ← fillingsOf sides.expected truth name known
    isAnswer := isAnswer || (!inBody.isEmpty && !(← truth.hasOpenBody known.name))
    truths := (trueStatement ++ if isAnswer then trueBody else #[]).map (·.1)
    if ← (truths.anyM fun term => return (← truth.eraseProofs term).hasSorry : IO Bool) then throw invalid
  let given := inStatement ++ if isAnswer then inBody else #[]
  if sides.truth.isSome && truths.size != given.size then
    throw ⟨"statement-mismatch", filled.name, s!"{display name} does not fill each `sorry` in its own place"⟩
  return (given.zip (Array.range given.size)).map fun ((value, usesBoundVariable), index) => {
    value, usesBoundVariable, truth := truths[index]?, type := if index < inStatement.size then .sort .zero else sides.expected.typeOf name
    isMention := fun part => part.isConstOf (if index < inStatement.size then ``sorryAx else name) }

/-- Whether the answer is the true one, as that is written. -/
private def isTruth (sides : Sides) (answer : Answer) : IO Bool := do
  let (some side, some truth) := (sides.truth, answer.truth) | return false
  return (← Compare.run { sides.toContext with expected := side } (Compare.statements truth answer.value)).isOk

/-- Confirms or refutes an answer, or says why it can do neither. The solver reads the messages, so none may show
anything of the true answer. -/
def ruleOn (sides : Sides) (answer : Answer) : IO Ruling := do
  let { actual, expected, holes, .. } := sides
  if ← isTruth sides answer then return .confirmed
  let shared ← (expected.names.filter (!holes.contains ·)).filterM fun name => pure (!isGenerated name) <&&> Compare.isShared sides.toContext name
  let (written, whole) := (← actual.unfoldOwn answer.value shared.contains, ← actual.unfoldOwn answer.value)
  let unfoldTruth (kept : Name → Bool) := (Option.map (·, ·) sides.truth |>.bind (answer.truth.map ·)).mapM fun (side, truth) => side.unfoldOwn truth kept
  let (trueWritten, trueWhole) := (← unfoldTruth shared.contains, ← unfoldTruth fun _ => false)
  if trueWhole == some whole then return .confirmed

  let plain : Explicit.Vocabulary := { words := Explicit.plainWords, shared := shared.toList, given := answer.type, rounds := false }
  let isExplicit (side : Replayed) (vocabulary : Explicit.Vocabulary) (e : Expr) := Option.isNone <$> whatIsNotExplicit side vocabulary e
  let mut questions := #[]
  for hole in holes do
    let found ← otherSides expected (← expected.unfoldOwn (expected.typeOf hole) holes.contains) answer.isMention
    -- Where the other side is a bare value, as in `answer = 5`, there is nothing else to answer.
    questions := questions ++ (← found.filterM fun side =>
      return side.isLambda || (← expected.runMeta (Meta.isProp side)) || !(← isExplicit expected plain side))
  if questions.any (repeats whole) then return .refuted "only repeats the other side of the statement"

  let own : Explicit.Vocabulary := { plain with words := (constantsIn trueWritten.toList).toList ++ plain.words }
  let (some side, some truth, some trueWhole) := (sides.truth, trueWritten, trueWhole) | do
    if answer.usesBoundVariable then return .unconfirmed "uses a variable that is bound around it, and no true answer is known"
    let some part ← whatIsNotExplicit actual own written | return .confirmed
    if ← actual.runMeta (Meta.isProp written) then return .refuted "is a proposition, so it has to be `True` or `False`"
    return .unconfirmed s!"is not plainly explicit, and no true answer is known. It has `{part}`"

  let wide := { own with words := Explicit.closedFormWords ++ own.words, rounds := true }
  let isUnusual := !(← isExplicit side wide truth)
  let wide := { wide with anyCondition := isUnusual, quantifies := isUnusual }
  -- If the question is itself a closed form, it asks for a simpler one: the answer may use only what the true one does.
  let asksForForm ← questions.anyM (isExplicit expected { wide with anyCondition := true })
  let isTrueOrFalse ← side.runMeta (Meta.isProp truth) <&&> isExplicit side plain truth
  let vocabulary := if isTrueOrFalse then plain else if asksForForm then { wide with words := own.words } else wide
  if let some part ← whatIsNotExplicit actual vocabulary written then
    return if isTrueOrFalse then .refuted "is a proposition, so it has to be `True` or `False`"
      else .unconfirmed s!"is not explicit enough to be compared with the true answer. It has `{part}`"
  if questions.any fun question => contains whole question && !contains trueWhole question then
    return .unconfirmed "has the other side of the statement in it"
  -- The two are compared among the solution's declarations, where a type that the true answer's file declares may be missing or different.
  let types := (constantsIn [trueWhole]).filter side.owns
  let isComparable ← types.allM (Compare.isShared { sides.toContext with expected := side })
  match ← (if isComparable then areEqual sides.imports actual whole trueWhole else pure none) with
  | some true => return .confirmed
  | some false => return .refuted "is not the true answer"
  | none => return .unconfirmed "could be proved neither equal to the true answer nor different from it"

/-- The answers as plain data, with the solution's declarations that they rest on. The hash of this data goes into the answer's id. -/
def answersAsData (side : Replayed) (answers : Array Answer) : IO ByteArray := do
  let terms ← answers.mapM fun answer => do
    let term ← side.unfoldOwn (← side.eraseProofs answer.value)
    side.runMeta (withoutNames term)
  let rest := declarationsOf side.findOwn? (constantsIn terms.toList)
  IO.ofExcept (encode (rest ++ terms.map asDeclaration))

end Driver
