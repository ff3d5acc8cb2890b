import Driver.Axioms
/-! Does a closed proposition hold? Each answer is a proof, and is paid for from a budget that counts work and not time. -/
open Lean Meta
namespace Driver.Lint

structure Search where
  /-- So many values are tried for each variable. -/
  breadth : Nat := 1
  /-- The numbers that the statement mentions. -/
  numbers : Array Nat := #[]
  /-- By a variable's name, a value to try first, as text. -/
  hints : Array (String × String) := #[]

structure Spent where
  /-- What is left of the budget. One unit is roughly a tenth of a millisecond. -/
  left : Nat := 0
  byKernel : Table Expr (Option (Bool × Expr)) := {}
  byTactics : Table Expr (Option Expr) := {}
  values : Table (Expr × Nat) (Array Expr) := {}

abbrev SearchM := ReaderT Search (StateRefT Spent MetaM)

private def kernelSteps := 400000
private def tacticHeartbeats := 2000

/-- Takes `cost` from the budget, and tells whether any was left before. -/
def spend (cost : Nat) : SearchM Bool :=
  modifyGet fun spent => (spent.left > 0, { spent with left := spent.left - cost })

/-- The action's result, or none if it fails or runs out of heartbeats. -/
def attempt (action : MetaM α) (heartbeats := tacticHeartbeats) : MetaM (Option α) :=
  withTheReader Core.Context ({ · with maxHeartbeats := heartbeats * 1000, maxRecDepth := 1000 }) <| withCurrHeartbeats <|
    tryCatchRuntimeEx (some <$> action) fun _ => pure none

def instanceOf (type : Expr) : MetaM (Option Expr) := attempt (synthInstance type)

/-- The environment with the theorem, if the kernel accepts it; and the kernel's work.
The kernel counts its steps for each thread, so it runs in a new thread. -/
def checked (name : Name) (type value : Expr) (steps := kernelSteps) : MetaM (Option Environment × Nat) := do
  let env ← getEnv
  let work : IO _ := do
    let start ← IO.getNumHeartbeats
    let added ← IO.lazyPure fun _ => kernelAdd env (.thmDecl { name, levelParams := [], type, value }) true steps.toUSize
    return (added.toOption, (← IO.getNumHeartbeats) - start)
  IO.ofExcept (← IO.wait (← work.asTask .dedicated))

/-- Whether the term mentions something that the kernel cannot compute with, such as the real numbers. -/
private def isClassical (e : Expr) : Bool :=
  (e.find? fun part => [`Real, `Complex, `NNReal, ``Classical.propDecidable, ``sorryAx].any part.isConstOf).isSome

/-- Decides the claim in the kernel. Gives whether it holds, with a proof of it or of its negation. The outcome `likely` is tried first. -/
def byKernel (claim : Expr) (likely : Bool) : SearchM (Option (Bool × Expr)) := do
  if let some known := lookup (← get).byKernel claim then return known
  if isClassical claim || !(← spend 5) then return none
  let found ← OptionT.run do
    let decidable ← OptionT.mk (instanceOf (mkApp (mkConst ``Decidable) claim))
    guard !(isClassical decidable)
    for value in [likely, !likely] do
      let same := mkApp2 (mkConst ``Eq.refl [1]) (mkConst ``Bool) (toExpr value)
      let proof := mkApp3 (mkConst (if value then ``of_decide_eq_true else ``of_decide_eq_false)) claim decidable same
      let (accepted, work) ← checked `_leanref_step (if value then claim else mkNot claim) proof
      discard (spend (work / 1000))
      if accepted.isSome then return (value, proof)
      guard (work < kernelSteps)
    failure
  modify fun spent => { spent with byKernel := spent.byKernel.insert claim found }
  return found

/-- A proof by the first of the tactics that the imports have. -/
def byTactic (claim : Expr) (tactics : List String) (heartbeats := tacticHeartbeats) : MetaM (Option Expr) := do
  let env ← getEnv
  let some script := tactics.findSome? (Parser.runParserCategory env `tactic · |>.toOption) | return none
  attempt (heartbeats := heartbeats) do
    let goal ← mkFreshExprSyntheticOpaqueMVar claim
    discard (Elab.runTactic goal.mvarId! script { errToSorry := false })
    let proof ← instantiateMVars goal
    if proof.hasMVar || proof.hasSorry then failure else return proof

/-- A proof by tactics, for claims that the kernel cannot compute, such as those about real numbers. -/
def bySimplifying (claim : Expr) : SearchM (Option Expr) := do
  if let some known := lookup (← get).byTactics claim then return known
  unless ← spend 150 do return none
  -- `omega` works out any power, however large, and Lean then aborts.
  let linear := if (claim.find? (·.isConstOf ``HPow.hPow)).isSome then "fail" else "omega"
  let found ← byTactic claim (["norm_num", "simp"].map (s!"(intros; first | with_reducible rfl | {linear} | ({·}; done))"))
  modify fun spent => { spent with byTactics := spent.byTactics.insert claim found }
  return found

end Driver.Lint
