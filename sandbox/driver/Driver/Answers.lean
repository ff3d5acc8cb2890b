import Driver.Code
import Driver.Holes
/-! An answer is what fills a `sorry` that stands for anything but a proof. -/
open Lean
namespace Driver

def Replayed.asksForAnswer (side : Replayed) (name : Name) : IO Bool :=
  ((side.partsOf name).filter (·.hasSorry)).anyM fun part => return (← side.eraseProofs part).hasSorry

private def printFilling (side : Replayed) (filling : Compare.Filling) : IO String :=
  let closed := filling.binders.foldl (fun body (name, type) => Expr.forallE name type body .default) (.app (.sort .zero) filling.value)
  side.print <| Meta.forallTelescope closed fun _ body => toString <$> Meta.ppExpr body.appArg!

/-- The answers that one hole was given, each with the solution's own definitions that it rests on. -/
def showAnswers (context : Compare.Context) (hole : Name) (filled : Filled) : IO (Array Json) := do
  let side := context.actual
  let printBody (v : DefinitionVal) := side.print (toString <$> Meta.ppExpr (side.bodyAsWritten v))
  let shown (text : String) (term : Expr) : IO Json := do
    let mut text := text
    let added (name : Name) := if side.owns name && !context.expected.owns name then side.find? name else none
    for declaration in (declarationsOf added (constantsIn [term])).reverse do
      if let .defnDecl v := declaration then
        unless isGenerated v.name || text.length > 4000 do text := s!"{text}\nwhere {userName v.name} := {← printBody v}"
    let name := if isExample hole then "example" else toString (userName hole)
    return .mkObj [("name", name), ("value", if text.length > 4000 then (text.toList.take 4000).foldl .push "" ++ "…" else text)]
  let own := if (context.expected.typeOf hole).hasSorry then filled.found.fillings else #[]
  let mut answers ← own.mapM fun filling => do shown (← printFilling side filling) filling.value
  if let (some (.defnInfo asked), some (.defnInfo v)) := (context.expected.find? hole, side.find? filled.name) then
    unless ← context.expected.runMeta (Meta.isProp asked.type) do answers := answers.push (← shown (← printBody v) v.value)
  return answers

/-- Compares an answer with the true one as it is written: a restatement of the question may well equal it.
No message shows anything of `truth`. -/
def requireTrueAnswer (context : Compare.Context) (truth : Replayed) (hole : Hole) (name : Name) (filled : Filled) :
    JudgeM Unit := do
  let invalid : Finding := ⟨"invalid-target", .anonymous, s!"the true answer does not fill {display name}"⟩
  let .ok known ← observing (fill { context with actual := truth } hole name fun _ => pure true) | throw invalid
  if ← truth.asksForAnswer known.name then throw invalid
  let isProof ← (truth.runMeta (Meta.isProp (truth.typeOf known.name)) : IO Bool)
  let comparison := if hole.anyName && isProof then Compare.statements (truth.typeOf known.name) (context.actual.typeOf filled.name)
    else Compare.constants known.name filled.name
  unless (← Compare.run { context with expected := truth } comparison).isOk do
    throw ⟨"wrong-answer", filled.name, s!"the answer for {display name} is not the true answer, as that is written"⟩

def requireComputable (side : Replayed) (name : Name) : JudgeM Unit := do
  let some (.defnInfo v) := side.find? name | return
  if ← (side.runMeta (Meta.isProp v.type <||> Meta.isTypeFormerType v.type) : IO Bool) then return
  if let .error cause ← compileAnew side v then
    throw ⟨"noncomputable", name, s!"{display name} has to be computable, but: {cause}"⟩

end Driver
