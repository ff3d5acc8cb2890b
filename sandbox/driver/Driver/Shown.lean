import Driver.Holes
/-! Showing a person what a solution put into a hole. -/
open Lean
namespace Driver

private def printFilling (side : Replayed) (filling : Compare.Filling) : IO String :=
  let closed := filling.binders.foldl (fun body (name, type) => Expr.forallE name type body .default) (.app (.sort .zero) filling.value)
  side.print <| Meta.forallTelescope closed fun _ body => toString <$> Meta.ppExpr body.appArg!

/-- The answers or the code that one hole was given, each with the solution's own definitions that it rests on. -/
def showFillings (context : Compare.Context) (hole : Name) (filled : Filled) : IO (Array Json) := do
  let side := context.actual
  let printBody (v : DefinitionVal) := side.print (toString <$> Meta.ppExpr (side.bodyAsWritten v))
  let shown (text : String) (term : Expr) : IO Json := do
    let mut text := text
    let added (name : Name) := if context.expected.owns name then none else side.findOwn? name
    for declaration in (declarationsOf added (constantsIn [term])).reverse do
      if let .defnDecl v := declaration then
        unless isGenerated v.name || text.length > 4000 do text := s!"{text}\nwhere {userName v.name} := {← printBody v}"
    let name := if isExample hole then "example" else toString (userName hole)
    return .mkObj [("name", name), ("value", if text.length > 4000 then (text.toList.take 4000).foldl .push "" ++ "…" else text)]
  let own := if (context.expected.typeOf hole).hasSorry then filled.found.fillings else #[]
  let isCopy (a b : Compare.Filling) := a.hole == b.hole && a.hole.getAppNumArgs > 2 && a.value == b.value
  let own := own.foldl (fun kept filling => if kept.any (isCopy filling) then kept else kept.push filling) #[]
  let mut answers ← own.mapM fun filling => do shown (← printFilling side filling) filling.value
  if let (some (.defnInfo asked), some (.defnInfo v)) := (context.expected.find? hole, side.find? filled.name) then
    unless ← context.expected.runMeta (Meta.isProp asked.type) do answers := answers.push (← shown (← printBody v) v.value)
  return answers

end Driver
