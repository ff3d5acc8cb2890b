import Driver.Axioms
import Driver.Replay
/-!
Are two closed terms equal? A fixed list of tactics tries to prove that they are, or that they are not.
Each attempt has a fixed number of heartbeats, so the outcome does not depend on the machine.
-/
open Lean Meta
namespace Driver.Equality

/-- The budget of each attempt, in the unit of `maxHeartbeats`. -/
private def heartbeats := 20000

/-- Turns an equation of tuples, functions, sets or propositions into goals about their parts. -/
private def takeApart :=
  "repeat' first | apply Prod.ext | (apply Set.ext; intro _) | (apply Finset.ext; intro _) | (apply funext; intro x; try (have : _ × _ := x; clear this; cases x)) | apply propext"

private def byEvaluation := ["rfl", "decide", "decide +kernel"]
private def unfoldSets := "simp only [Insert.insert, Singleton.singleton, Membership.mem, Union.union]"

/-- Each goal gets the first of an attempt's tactics that closes it. Those that the imports lack are left out. -/
private def attempts : List (List String) := [
  ["omega", "norm_num", "ring1", "push_cast; ring1", "simp", "simp <;> omega", "simp <;> tauto", s!"{unfoldSets} <;> omega"],
  ["field_simp", "field_simp <;> ring1", "ring_nf", "norm_num <;> ring_nf", "field_simp <;> ring_nf <;> simp"],
  ["grind"], ["simp <;> grind", s!"{unfoldSets} <;> grind"], ["aesop"]]

private def parse (env : Environment) (tactic : String) : Option Syntax :=
  (Parser.runParserCategory env `tactic tactic).toOption

/-- Whether the tactics prove it, by a proof that the kernel accepts and that rests on no other axiom than Lean's three. -/
private def proves (imports : Imports) (side : Replayed) (claim : Expr) (start : String) (tactics : List String) : IO Bool := do
  let known := (tactics.map (s!"({·}; done)")).filter (parse side.env · |>.isSome)
  let some script := parse side.env s!"({start}) <;> first | {" | ".intercalate known}" | return false
  let search : MetaM Expr := do
    let goal ← mkFreshExprSyntheticOpaqueMVar claim
    discard (Elab.runTactic goal.mvarId! script { errToSorry := false })
    instantiateMVars goal
  let options := maxRecDepth.set (maxHeartbeats.set {} heartbeats) 1000
  let context : Core.Context := { fileName := "", fileMap := default, options, maxHeartbeats := heartbeats * 1000, maxRecDepth := 1000 }
  let .ok (value, state, _) ← (search.toIO context { env := side.env }).toBaseIO | return false
  let (name, levelParams) := (`_leanref_equality, (collectLevelParams {} claim).params.toList)
  let .ok env := kernelAdd state.env (.thmDecl { name, levelParams, type := claim, value }) true | return false
  return (← imports.axiomsOfEach env #[name]).all (·.all [``propext, ``Classical.choice, ``Quot.sound].contains)

end Equality

/-- Whether the terms are equal. None if neither their equality nor its negation could be proved. -/
def areEqual (imports : Imports) (side : Replayed) (a b : Expr) : IO (Option Bool) := do
  if a == b then return true
  let .ok claim ← (side.runMeta (mkEq a b)).toBaseIO | return none
  let proves := Equality.proves imports side
  if ← proves claim Equality.takeApart Equality.byEvaluation then return true
  if ← proves (mkNot claim) "skip" (Equality.byEvaluation ++ ["norm_num", "simp"]) then return false
  return if ← Equality.attempts.anyM (proves claim Equality.takeApart <| Equality.byEvaluation ++ ·) then some true else none

end Driver
