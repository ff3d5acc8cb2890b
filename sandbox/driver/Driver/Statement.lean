import Driver.Encode
import Driver.Explain
import Driver.Requests
/-! What does a statement say? The worker hashes the answer, to tell whether an edit has changed that. -/
open Lean
namespace Driver

/-- Only so many definitions are printed, the nearest first. -/
private def shownDefinitions := 100

/-- The term without what cannot change its meaning: proofs, the names of variables and universes, and the names of
the definitions that Lean generated. -/
private def meaningOf (side : Replayed) (isOwn : Name → Bool) (e : Expr) : IO Expr := do
  let unfolded ← side.runMeta <| Meta.transform e fun part => do
    if ← Meta.isProof part then return .done (.const ``lcProof [])
    let .const name levels := part.getAppFn | return .continue
    let some (.defnInfo v) := if isOwn name && isGenerated name then side.find? name else none | return .continue
    return .visit (mkAppN (v.value.instantiateLevelParams v.levelParams levels) part.getAppArgs)
  side.runMeta (withoutNames unfolded)

/-- The terms that define a constant: its type, and its body or the types of its constructors. -/
private def contentOf (side : Replayed) : ConstantInfo → List Expr
  | .inductInfo v => v.type :: v.ctors.map side.typeOf
  | info => info.type :: (bodyOf info).toList

private def asData (terms : List Expr) : IO ByteArray :=
  IO.ofExcept (encode (terms.toArray.map asDeclaration))

def lineOf (side : Replayed) (name : Name) : IO (Option Nat) :=
  return (← side.runMeta (findDeclarationRangesCore? name)).map (·.selectionRange.pos.line)

def moduleOf (env : Environment) (name : Name) : Option Name :=
  (env.getModuleIdxFor? name).bind (env.header.moduleNames[·.toNat]?)

/-- Whether an imported constant is from one of `own_modules`, or from a module below one of `own_libraries`. -/
def projectOf (env : Environment) (request : Json) : IO (Name → Bool) := do
  let modules := (← namesIn request "own_modules").foldl NameSet.insert {}
  let libraries ← namesIn request "own_libraries"
  return fun name => (moduleOf env name).any fun module => modules.contains module || libraries.contains module.getRoot

/-- Describes the statement of `name`, and then each definition that it reaches in the text or in the project.
Each gets a row of JSON for people, and bytes for the worker to hash. The bytes are joined into one frame. -/
def describeStatement (side : Replayed) (request : Json) (name : Name) (positions : Table Name Position) : IO Reply := do
  let isInProject ← projectOf side.imports request
  let isOwn (used : Name) := side.owns used || isInProject used
  let mut pending := #[name]
  let mut seen : NameSet := {}
  let mut (rows, frames) := (#[], #[])
  while rows.size < pending.size do
    let current := pending[rows.size]!
    let content := if rows.isEmpty then [side.typeOf current] else (side.find? current).elim [] (contentOf side)
    let meaning ← content.mapM (meaningOf side isOwn)
    let text ← if rows.size > shownDefinitions then pure none else some <$> side.print do
      return "\n  := ".intercalate (← content.mapM fun part => return toString (← Meta.ppExpr part))
    rows := rows.push <| Json.mkObj [
      ("name", toJson current), ("shown_as", toJson (userName current)), ("text", toJson text),
      ("constructors", toJson (if let some (.inductInfo v) := side.find? current then v.ctors else [])),
      ("module", toJson (moduleOf side.imports current)), ("line", toJson ((lookup positions current).map (·.line) <|> (← lineOf side current)))]
    frames := frames.push (← asData meaning)
    for used in (constantsIn meaning).qsort Name.lt do
      let whole := match side.find? used with
        | some (.ctorInfo v) => v.induct | some (.recInfo v) => v.all.headD used | _ => used
      if isOwn whole && !seen.contains whole then
        (seen, pending) := (seen.insert whole, pending.push whole)
  let sizes := frames.map (·.size)
  return { fields := [("meanings", toJson (rows.zip sizes))], frames := #[frames.foldl (· ++ ·) .empty] }

end Driver
