import Lean
/-!
Searches such as `exact?` build an index of the imports when they first run, with the attributes that are then in
force, and keep it for the life of the process. So a text must never see the index of a text before it.
-/
open Lean Elab Term Meta
namespace Driver

/-- The lazy indexes that Lean has, found by their type, since most of them are private. Each gives an action that
sets it either to the value that it has now, or to nothing. -/
local elab "lazy_indexes%" : term => do
  let mut found := #[]
  for (name, info) in (← getEnv).constants.map₁ do
    unless info.type.isAppOfArity ``IO.Ref 1 && info.type.appArg!.isAppOf ``Option do continue
    let holds := (info.type.find? (·.isConstOf ``LazyDiscrTree)).isSome
    if holds || [`Lean.Meta.LibrarySearch, `Lean.LibrarySuggestions].any (·.isPrefixOf (privateToUserName name)) then
      let index ← exprToSyntax (.const name [])
      found := found.push (← `(do let now ← ST.Ref.get $index; pure fun (warm : Bool) => (ST.Ref.set $index (if warm then now else none) : BaseIO Unit)))
  if found.isEmpty then throwError "this Lean keeps the index of `exact?` somewhere else"
  elabTerm (← `(([$found,*] : List (BaseIO (Bool → BaseIO Unit))))) none

/-- The indexes as the header's process had them. -/
def Indexes := List (Bool → BaseIO Unit)

def Indexes.current : BaseIO Indexes := (lazy_indexes%).mapM id

/-- A text that is known to search gets the header's indexes, which the worker has had built. Any other gets none,
since the header has them only if an earlier text searched. -/
def Indexes.install (indexes : Indexes) (warm : Bool) : BaseIO Unit := List.forM indexes (· warm)

end Driver
