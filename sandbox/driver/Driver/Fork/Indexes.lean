import Driver.Fork.Versions
/-!
Searches such as `exact?` build an index of the imports when they first run, with the attributes that are then in
force, and keep it for the life of the process. So a text must never see the index of a text before it.
-/
open Lean Elab Term Meta
namespace Driver

/-- Saves the present value of an index. The action that it returns puts that value back if given `true`, and
empties the index if given `false`. -/
def saveIndex {α : Type} (index : IO.Ref (Option α)) : BaseIO (Bool → BaseIO Unit) := do
  let saved ← index.get
  return fun warm => index.set (if warm then saved else none)

/-- For each of Lean's lazy indexes, a function that calls `saveIndex` on it. Most of the indexes are private, so they
are found by their type: a reference to an `Option`, which is either global or held by an environment extension. -/
local elab "lazy_indexes%" : term => do
  let mut found : Array Term := #[]
  let env ← getEnv
  for (name, info) in env.constants.map₁ do
    let isExtension := info.type.isAppOfArity ``EnvExtension 1
    let held := if isExtension then info.type.appArg! else info.type
    -- The type that an extension holds may go by a name of its own.
    let type := if isExtension && held.isConst then ((env.find? held.constName!).bind (·.value?)).getD held else held
    unless type.isAppOfArity ``IO.Ref 1 && type.appArg!.isAppOf ``Option do continue
    let holdsIndex := (type.find? (·.isConstOf ``LazyDiscrTree)).isSome
    if holdsIndex || [`Lean.Meta.LibrarySearch, `Lean.LibrarySuggestions].any (·.isPrefixOf (privateToUserName name)) then
      let holder ← exprToSyntax (.const name [])
      let save ← if isExtension then `(fun env => referenceIn $holder env >>= saveIndex) else `(fun _ => saveIndex $holder)
      found := found.push save
  if found.isEmpty then throwError "this Lean keeps the index of `exact?` somewhere else"
  elabTerm (← `(([$found,*] : List (Environment → BaseIO (Bool → BaseIO Unit))))) none

/-- The indexes as the header's process had them. -/
def Indexes := List (Bool → BaseIO Unit)

def Indexes.current (imports : Environment) : BaseIO Indexes := (lazy_indexes%).mapM (· imports)

/-- A text that is known to search gets the header's indexes, which the worker has had built. Any other text gets
empty ones: the header has indexes only if an earlier text searched, and a verdict must not depend on that. -/
def Indexes.install (indexes : Indexes) (warm : Bool) : BaseIO Unit := List.forM indexes (· warm)

end Driver
