import Driver.Replay
/-!
Do two statements, each made in its own file on the same imports, say the same thing?

They must be the same term, and so must every definition and type of their own files that they reach.
Being equal by unfolding is not enough. Only binder names and brackets, and the choice among proofs
of one proposition, may differ.
-/
open Lean
namespace Driver.Compare

structure Context where
  expected : Replayed
  actual : Replayed
  /-- Whether a copy of a definition may go by another name. -/
  mayRename : Bool
  /-- Whether a `sorry` in the body of an expected definition stands for anything. -/
  holes : Bool
  erasingProofs : Bool := false
  inBody : Bool := false

structure State where
  terms : Table (Expr × Expr × Bool) Unit := {}
  constants : Table (Name × Name) Unit := {}
  /-- Types and opaque constants are told apart by name alone, so they must pair off one to one. -/
  paired : Array (Name × Name) := #[]

/-- Fails with the innermost pair of constants that differ, or with none if the statements themselves do. -/
abbrev M := ReaderT Context (StateRefT State (ExceptT (Option (Name × Name)) IO))

private def require (condition : Bool) : M Unit := unless condition do throw none

private def eraseProofs (side : Replayed) (e : Expr) : IO Expr :=
  side.runMeta <| Meta.transform e fun part =>
    -- No safe declaration can mention `lcProof`, so it cannot be mistaken for a real term.
    return if ← Meta.isProof part then .done (.const ``lcProof []) else .continue

private def isGenerated (name : Name) : Bool := (userName name).isInternalDetail

private def lastPart : Name → Name
  | .str _ part => .mkSimple part
  | other => other

private def byPosition (e : Expr) (parameters : List Name) : Expr :=
  e.instantiateLevelParams parameters ((List.range parameters.length).map fun index => .param (.num `u index))

private partial def isWhollySorry (e : Expr) : Bool :=
  if let .lam _ _ body _ := e.consumeMData then isWhollySorry body else e.consumeMData.isAppOf ``sorryAx

mutual
private partial def terms (a b : Expr) : M Unit := do
  let (a, b, context) := (a.consumeMData, b.consumeMData, ← read)
  if context.holes && context.inBody && a.isAppOf ``sorryAx then return
  if (← get).terms.contains (a, b, context.inBody) then return
  match a, b with
  | .bvar i, .bvar j => require (i == j)
  | .lit x, .lit y => require (x == y)
  | .sort u, .sort v => require (u.isEquiv v)
  | .const m us, .const n vs => constants m n; require (us.isEqv vs Level.isEquiv)
  | .app f x, .app g y => terms f g; terms x y
  | .lam _ s x _, .lam _ t y _ | .forallE _ s x _, .forallE _ t y _ => terms s t; terms x y
  | .letE _ s v x _, .letE _ t w y _ => terms s t; terms v w; terms x y
  | .proj m i x, .proj n j y => require (i == j); constants m n; terms x y
  | _, _ => throw none
  modify fun s => { s with terms := s.terms.insert (a, b, context.inBody) () }

private partial def closedTerms (a b : Expr) (us vs : List Name) (inBody := false) : M Unit := do
  let context ← read
  let (a, b) ← if context.erasingProofs then pure (← eraseProofs context.expected a, ← eraseProofs context.actual b)
    else pure (a, b)
  withReader ({ · with inBody }) (terms (byPosition a us) (byPosition b vs))

private partial def allConstants (ms ns : List Name) : M Unit := do
  require (ms.length == ns.length)
  for (m, n) in ms.zip ns do constants m n

partial def constants (m n : Name) : M Unit := do
  let { expected, actual, mayRename, holes, .. } ← read
  if m == n && !expected.owns m && !actual.owns n then return
  if (← get).constants.contains (m, n) then return
  -- Assumed while it is checked, since a type mentions itself. Any failure fails the whole comparison.
  modify fun s => { s with constants := s.constants.insert (m, n) () }
  require (mayRename || m == n || (isGenerated m && isGenerated n))
  let (some a, some b) := (expected.find? m, actual.find? n) | throw none
  let bodies (x y : Expr) := closedTerms x y a.levelParams b.levelParams (inBody := true)
  let pairOff : M Unit := do
    require (expected.owns m && actual.owns n && (← get).paired.all fun (x, y) => x != m && y != n)
    modify fun s => { s with paired := s.paired.push (m, n) }
  try
    require (a.levelParams.length == b.levelParams.length)
    closedTerms a.type b.type a.levelParams b.levelParams
    match a, b with
    | .thmInfo _, .thmInfo _ => pure ()
    | .defnInfo x, .defnInfo y =>
      if holes && x.value.hasSorry then pairOff
      unless holes && isWhollySorry x.value do bodies x.value y.value
    | .opaqueInfo x, .opaqueInfo y => pairOff; bodies x.value y.value
    | .axiomInfo _, .axiomInfo _ => pairOff
    | .inductInfo x, .inductInfo y =>
      pairOff
      require (x.numParams == y.numParams && x.ctors.map lastPart == y.ctors.map lastPart)
      allConstants x.all y.all
      allConstants x.ctors y.ctors
    | .ctorInfo x, .ctorInfo y => require (x.cidx == y.cidx); constants x.induct y.induct
    | .recInfo x, .recInfo y => pairOff; require (lastPart m == lastPart n); allConstants x.all y.all
    | _, _ => throw none
  catch culprit =>
    throw (if isGenerated m || !(expected.owns m || actual.owns n) then culprit else culprit <|> some (m, n))
end

/-- Universe parameters are matched in the order in which the statements mention them. -/
def statements (a b : Expr) : M Unit :=
  let parameters (e : Expr) := (collectLevelParams {} e).params.toList
  closedTerms a b (parameters a) (parameters b)

/-- Finding the proofs in a term is slow, so it is done only when the terms differ as they stand. -/
def run (context : Context) (comparison : M Unit) : IO (Except (Option (Name × Name)) Unit) := do
  if let .ok () ← (comparison.run context).run' {} |>.run then return .ok ()
  -- The kernel accepts terms that `Meta` cannot type. A solution must not make a fault of ours with one.
  try (comparison.run { context with erasingProofs := true }).run' {} |>.run catch _ => return .error none

private def show' (side : Replayed) (name : Name) (withBody : Bool) (options : Options) : IO String := do
  let some info := side.find? name | return "(missing)"
  (·.toOption.getD "(cannot be printed)") <$> (EIO.toBaseIO <| side.runMeta (options := options) do
    let parts ← match info with
      | .inductInfo v => v.ctors.mapM fun ctor => return s!" | {lastPart ctor} : {← Meta.ppExpr (← getConstInfo ctor).type}"
      | .defnInfo v => if withBody then pure [s!" := {← Meta.ppExpr v.value}"] else pure []
      | _ => pure []
    return s!"{← Meta.ppExpr info.type}{String.join parts}")

/-- Shows both sides of a difference. Where they print alike, it prints what notation hides. -/
def explain (context : Context) (labels : String × String) (m n : Name) (culprit : Option (Name × Name)) :
    IO String := do
  let (a, b) := culprit.getD (m, n)
  let both (options : Options) : IO (String × String) :=
    return (← show' context.expected a culprit.isSome options, ← show' context.actual b culprit.isSome options)
  let plain ← both {}
  let (expected, actual) ← if plain.1 != plain.2 then pure plain else both (({} : Options).setBool `pp.all true)
  let what := if culprit.isSome then s!"{display a}, on which the statement depends," else "the statement"
  return s!"{what} differs.\n{labels.1}: {expected}\n{labels.2}: {actual}"

end Driver.Compare
