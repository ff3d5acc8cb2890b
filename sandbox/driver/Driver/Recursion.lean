import Driver.Axioms
import Driver.Replay
/-!
The kernel has no recursive definitions: Lean encodes them, in ways that depend on the whole body. The theorem
`eq_def` gives such a definition as it was written, and the kernel has checked it like any other.
-/
open Lean
namespace Driver

/-- The domain, motive and step of a well-founded recursion. The function does not depend on the rest, its measure. -/
def wellFoundedParts? (e : Expr) : Option (List Expr) :=
  if e.isAppOfArity `WellFounded.Nat.fix 4 || e.isAppOfArity ``WellFounded.fix 5 then
    some [e.getArg! 0, e.getArg! 1, e.appArg!]
  else none

/-- Whether it says that a recursive call decreases the measure. -/
def isDecrease (e : Expr) : Bool :=
  e.isAppOfArity ``InvImage 6 || e.isAppOfArity ``WellFoundedRelation.rel 4 ||
    (e.getAppFn matches .proj ``WellFoundedRelation 0 _ && e.getAppNumArgs == 2)

private def mentions (side : Replayed) (name : Name) (isWanted : Name → Bool) : Bool :=
  (constantsIn (side.partsOf name)).any isWanted

def Replayed.isRecursive (side : Replayed) (name : Name) : Bool :=
  side.find? name matches some (.defnInfo _) && !isGenerated name && lastPart name != `brecOn &&
    mentions side name fun used => [`brecOn, `fix, `mutual].contains (lastPart used)

/-- Whether the definition is the only function that satisfies its equation. That takes a finished proof of termination. -/
def Replayed.isFixedByEquation (side : Replayed) (name : Name) : IO Bool := do
  if mentions side name fun used => (`Lean.Order).isPrefixOf used || lastPart used == `mutual then return false
  unless mentions side name (lastPart · == `fix) do return true
  let hasOpenProof (e : Expr) : MetaM Bool := do
    let closed ← Meta.transform e fun part =>
      return if !(← Meta.isProof part) then .continue else .done (if part.hasSorry then .const ``lcProof [] else part)
    return (constantsIn [closed]).contains ``lcProof
  return !(← side.runMeta ((side.partsOf name).anyM hasOpenProof))

private def asFunction (head : Expr) : Expr → Nat → Option Expr
  | .forallE name type body info, count => (Expr.lam name type · info) <$> asFunction head body (count + 1)
  | statement, count => do
    let (_, left, right) ← statement.eq?
    guard (left == mkAppN head ((List.range count).reverse.map Expr.bvar).toArray)
    return right

/-- Admits each equation whose axioms are all permitted, or are used by its definition too.
So an audit of a definition covers its equation. -/
def Replayed.withEquations (side : Replayed) (imports : Imports) (permitted : Array Name) : BaseIO Replayed := do
  let equations ← (side.names.filter (lastPart · == `eq_def)).filterM fun equation => do
    let some definition := side.names.find? (userName · == (userName equation).getPrefix) | return false
    let axioms ← imports.axiomsOfEach side.env #[equation, definition]
    return axioms[0]!.all fun name => permitted.contains name || axioms[1]!.contains name
  return { side with equations }

/-- A definition's body, as its equation gives it. -/
def Replayed.unfolded? (side : Replayed) (name : Name) : Option Expr := do
  let parameters := (← side.find? name).levelParams
  let equation ← side.equations.find? (userName · == .str (userName name) "eq_def")
  -- A private and a public definition can share a name, and the equation was admitted for the first.
  guard (side.names.find? (userName · == userName name) == some name)
  let .thmInfo proved ← side.find? equation | none
  guard (proved.levelParams == parameters)
  asFunction (.const name (parameters.map .param)) proved.type 0

/-- The body of a `partial` definition. The kernel has checked only that it has the right type. -/
def Replayed.partialBody? (side : Replayed) (name : Name) : Option Expr := do
  let (.opaqueInfo hidden, .defnInfo body) := (← side.findOwn? name, ← side.findOwn? (nameOfPartialBody name)) | none
  guard (body.levelParams == hidden.levelParams && body.type == hidden.type)
  return body.value

/-- The text's own declarations that running these constants can reach, through `partial` bodies too. -/
def Replayed.reachedByCode (side : Replayed) (roots : Array Name) : Array Name :=
  let find (name : Name) := (side.findOwn? name).map fun
    | .opaqueInfo v => .opaqueInfo <| if (side.partialBody? name).isNone then v
      else { v with value := .app v.value (.const (nameOfPartialBody name) []) }
    | other => other
  allNamesOf (declarationsOf find roots)

/-- The recursive definitions among `names` that have no equation. Lean proves most equations only when a text asks for them. -/
def Replayed.lackingEquations (side : Replayed) (names : Array Name) : Array String :=
  (names.filter fun name => side.isRecursive name && (side.unfolded? name).isNone).map (toString ∘ userName)

end Driver
