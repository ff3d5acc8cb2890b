import Driver.Compare
/-! Showing a person what two sides say, and how they differ. -/
open Lean
namespace Driver

def Replayed.print (side : Replayed) (text : MetaM String) (options : Options := {}) : IO String :=
  (·.toOption.getD "(cannot be printed)") <$> EIO.toBaseIO (side.runMeta text options)

/-- A definition's body. For a recursive one whose equation is known, this is the body as written and not Lean's encoding. -/
def Replayed.bodyAsWritten (side : Replayed) (v : DefinitionVal) : Expr := (side.unfolded? v.name).getD v.value

private def describe (side : Replayed) (name : Name) (withBody : Bool) (options : Options) : IO String := do
  let some info := side.find? name | return "(missing)"
  side.print (options := options) do
    let parts ← match info with
      | .inductInfo v => v.ctors.mapM fun ctor => return s!" | {lastPart ctor} : {← Meta.ppExpr (← getConstInfo ctor).type}"
      | .defnInfo v => if withBody then pure [s!" := {← Meta.ppExpr (side.bodyAsWritten v)}"] else pure []
      | .opaqueInfo v => if withBody then pure [s!" := {← Meta.ppExpr v.value}"] else pure []
      | _ => pure []
    return s!"{← Meta.ppExpr info.type}{String.join parts}"

private def kindOf : ConstantInfo → String
  | .thmInfo _ => "a theorem" | .defnInfo _ => "a definition" | .axiomInfo _ => "an axiom"
  | .opaqueInfo _ => "`partial` or `opaque`, which hides its body from the kernel"
  | .inductInfo _ => "an inductive type" | _ => "a part of an inductive type"

/-- Shows both sides of a difference. Where they print alike, it prints what notation hides. -/
def explain (context : Compare.Context) (labels : String × String) (m n : Name) (culprit : Compare.Culprit) : IO String := do
  let (a, b) := culprit.getD (m, n)
  let what := if a == m && culprit.isSome then display a
    else if culprit.isSome then s!"{display a}, on which the statement depends," else "the statement"
  let differs (expected actual : String) := s!"{what} differs.\n{labels.1}: {expected}\n{labels.2}: {actual}"
  let (some x, some y) := (context.expected.find? a, context.actual.find? b) | return s!"{what} is missing"
  if culprit.isSome && kindOf x != kindOf y then return differs (kindOf x) (kindOf y)
  for options in [{}, ({} : Options).setBool `pp.all true] do
    let expected ← describe context.expected a culprit.isSome options
    let actual ← describe context.actual b culprit.isSome options
    if expected != actual then return differs expected actual
  if x.levelParams.length != y.levelParams.length then
    return differs s!"{x.levelParams.length} universe parameters" s!"{y.levelParams.length} universe parameters"
  return s!"{what} differs in a definition that Lean generated for it, as for a `match` or a recursion"

end Driver
