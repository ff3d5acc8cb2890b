import Driver.Recursion
/-!
Is a definition code? It is if its kernel term, without its types and proofs, rests on no axiom.
What the text's own process compiled for it counts for nothing.
-/
open Lean Meta
namespace Driver.Computable

structure Context where
  side : Replayed
  /-- The constants in whose place the text has Lean run other code, as `toString` spells them. -/
  replaced : Array String

/-- The state holds the constants that have been visited. A failure is an exception that names its cause. -/
abbrev M := ReaderT Context (StateRefT NameSet MetaM)

/-- A function that need not terminate can promise a value of any nonempty type, which is as strong as the axiom of
choice. So it is allowed only for a type that has a default value anyway. -/
private def requireValueOf (type : Expr) (user : Name) : MetaM Unit := do
  unless (← synthInstance? (← mkAppM ``Inhabited #[type])).isSome do
    throwError "{display user} need not end, and yet promises a value of the type{indentExpr type}"

mutual
private partial def term (e : Expr) : M Unit := discard <| transform e fun part => do
  if (← isProof part) || (← isTypeFormer part) then return .done part
  let .const name _ := part.getAppFn | return .continue
  -- This is how `partial_fixpoint` is encoded. Only its order is noncomputable, and that is never run.
  if name == `Lean.Order.fix && part.getAppNumArgs ≥ 4 then
    requireValueOf (part.getArg! 0) `partial_fixpoint
    (part.getAppArgs.extract 2 part.getAppNumArgs).forM term
    return .done part
  constant name
  if (← read).side.owns name then return .continue
  for argument in part.getAppArgs do
    unless ← isProof argument do continue
    forallTelescope (← inferType argument) fun _ claim =>
      if claim.isAppOfArity ``Nonempty 1 && !argument.getAppFn.isFVar then requireValueOf claim.appArg! name else pure ()
  return .continue

partial def constant (name : Name) : M Unit := do
  if (← get).contains name then return
  modify (·.insert name)
  let { side, replaced } ← read
  if replaced.contains (toString name) then
    throwError "Lean would run other code in place of {display name}, through `implemented_by`, `extern` or `csimp`"
  let some info := side.find? name | return
  if info matches .axiomInfo _ then throwError "it is computed from the axiom {display name}"
  -- An imported definition is known to be code, unless Lean has marked it noncomputable.
  if side.owns name || isNoncomputable side.imports name then
    ((bodyOf info).toList ++ (side.partialBody? name).toList).forM term
end

end Computable

/-- Why a definition is not code, if it is not. -/
def whyNotCode (side : Replayed) (replaced : Array String) (name : Name) : IO (Option String) := side.runMeta do
  try
    ((Computable.term (.const name ((← getConstInfo name).levelParams.map .param))).run { side, replaced }).run' {}
    return none
  catch cause => cause.toMessageData.toString

end Driver
