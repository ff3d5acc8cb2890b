import Driver.Recursion
/-!
Do two statements, each made in its own file on the same imports, say the same thing?

They must be the same term, and so must every definition and type of their own files that they reach.
Being equal by unfolding is not enough. Only binder names and brackets, the order of universe parameters and
the choice among proofs of one proposition may differ.
-/
open Lean
namespace Driver.Compare

structure Context where
  expected : Replayed
  actual : Replayed
  /-- Whether a copy of a definition may go by another name. -/
  mayRename : Bool := false
  /-- The expected side's holes. If there are any, a `sorry` in their statements or in any body matches any term. -/
  holes : Array Name := #[]
  erasingProofs : Bool := false
  /-- The expected side's constant that is being compared. -/
  current : Name := .anonymous
  inBody : Bool := false
  inOpenStatement : Bool := false
  /-- Whether the term is in the body of a definition that has a `sorry`, even if only in a proof. -/
  inOpenBody : Bool := false
  inWellFoundedStep : Bool := false
  /-- The actual side's binders around the term that is being compared, innermost first. -/
  binders : List (Name × Expr) := []

/-- What stands in the place of a `sorry`. -/
structure Filling where
  hole : Expr
  value : Expr
  binders : List (Name × Expr)

/-- The filling as a closed term: a function of the variables around it, if it uses any. -/
def Filling.closed (filling : Filling) : Expr :=
  if !filling.value.hasLooseBVars then filling.value else
  filling.binders.foldl (fun body (name, type) => .lam name type body .default) filling.value

structure State where
  terms : Table (Expr × Expr × List Bool) Unit := {}
  constants : Table (Name × Name) Unit := {}
  /-- Types and opaque constants are told apart by name alone, so they must pair off one to one. -/
  paired : Array (Name × Name) := #[]
  fillings : Array Filling := #[]
  /-- The fillings in bodies, each with the definition whose body it is in. -/
  bodyFillings : Array (Name × Filling) := #[]

/-- The innermost pair of constants that differ, or none if the statements themselves do. -/
abbrev Culprit := Option (Name × Name)
abbrev M := ReaderT Context (StateRefT State (ExceptT Culprit IO))

private def require (condition : Bool) : M Unit := unless condition do throw none

private def parametersIn (e : Expr) : List Name := (collectLevelParams {} e).params.toList

/-- The universe parameters of two statements, in the order in which they correspond: that of their first
mention. Lean sorts the operands of `max` by name, so a mention there says nothing. -/
private def pairUniverses (a b : Expr) (us vs : List Name) : List Name × List Name :=
  if us.length ≤ 1 then (us, vs) else
  let mentioned (e : Expr) := parametersIn (e.replaceLevel fun level => if level.isMax || level.isIMax then some .zero else none)
  let (first, second) := (mentioned a, mentioned b)
  let (us, vs) := (us.filter (!first.contains ·), vs.filter (!second.contains ·))
  (first ++ us, second ++ if us.length == vs.length && us.all vs.contains then us else vs)

private def byPosition (e : Expr) (parameters : List Name) : Expr :=
  e.instantiateLevelParams parameters ((List.range parameters.length).map fun index => .param (.num `u index))

partial def isWhollySorry (e : Expr) : Bool :=
  if let .lam _ _ body _ := e.consumeMData then isWhollySorry body else e.consumeMData.isAppOf ``sorryAx

/-- Whether it is one `sorry`, with the label that Lean gives it but without anything that it is applied to. -/
def isSorry (e : Expr) : Bool :=
  e.isAppOfArity ``sorryAx 2 || (e.isAppOfArity ``sorryAx 3 && e.getArg! 0 matches .forallE `tag ..)

private def sameUniverses (m n : Name) (us vs : List Level) : M Unit := do
  let { expected, actual, .. } ← read
  let (some a, some b) := (expected.find? m, actual.find? n) | throw none
  let ordered (info : ConstantInfo) (order : List Name) (levels : List Level) :=
    order.map fun name => (Level.param name).instantiateParams info.levelParams levels
  if us.length ≤ 1 || (m == n && !expected.owns m && !actual.owns n) then return ← require (us.isEqv vs Level.isEquiv)
  let (first, second) := pairUniverses a.type b.type a.levelParams b.levelParams
  require ((ordered a first us).isEqv (ordered b second vs) Level.isEquiv)

/-- Lean labels each `sorry` that is written, so one that shows twice is one hole and takes one answer.
Copies under different binders cannot be compared here, so each copy is kept, and is judged as an answer. -/
private def fill (hole value : Expr) : M Unit := do
  let isCopy (other : Filling) := other.hole == hole && hole.getAppNumArgs > 2
  if let some other := (← get).fillings.find? isCopy then
    require (other.value == value || other.value.hasLooseBVars && value.hasLooseBVars)
  let binders := (← read).binders
  modify fun s => { s with fillings := s.fillings.push { hole, value, binders } }

private partial def leadingLets : Expr → Nat
  | .letE _ _ _ body _ => leadingLets body.consumeMData + 1
  | _ => 0

/-- Lean leaves out a `let` of a `do` block that nothing uses, and a `sorry` uses none. So the filled block can
start with a `let` that the open block lacks. This returns the filled block with that `let` unfolded, which means the same. -/
private def withoutAddedLet? (asked filled : Expr) : Option Expr := do
  let .letE name _ value body _ := filled | none
  guard (leadingLets filled > leadingLets asked && !(asked.isLet && asked.letName!.eraseMacroScopes == name.eraseMacroScopes))
  return body.instantiate1 value

mutual
private partial def terms (a b : Expr) : M Unit := do
  let (a, b, context) := (a.consumeMData, b.consumeMData, ← read)
  if context.inOpenStatement && isSorry a then return ← fill a b
  -- In a body the filling may use every variable, so it could just as well ignore what it is applied to.
  if context.inBody && a.isAppOf ``sorryAx then
    return ← modify fun s => { s with bodyFillings := s.bodyFillings.push (context.current, ⟨a, b, context.binders⟩) }
  if let (true, some unfolded) := (context.inOpenBody, withoutAddedLet? a b) then return ← terms a unfolded
  let key := (a, b, [context.inBody, context.inOpenStatement, context.inOpenBody, context.inWellFoundedStep])
  if (← get).terms.contains key && !((context.inOpenStatement || context.inOpenBody) && a.hasSorry) then return
  let under (name : Name) (type x y : Expr) := withReader (fun c => { c with binders := (name, type) :: c.binders }) (terms x y)
  match a, b with
  | .bvar i, .bvar j => require (i == j)
  | .lit x, .lit y => require (x == y)
  | .sort u, .sort v => require (u.isEquiv v)
  | .const m us, .const n vs => constants m n; sameUniverses m n us vs
  | .app f x, .app g y =>
    -- With `sorry` for its proof of termination, Lean takes the first measure that it thinks of.
    if let (true, some xs, some ys) := (context.inOpenBody, wellFoundedParts? a, wellFoundedParts? b) then
      withReader ({ · with inWellFoundedStep := true }) ((xs.zip ys).forM fun (x, y) => terms x y)
    else terms f g; terms x y
  | .lam _ s x _, .lam name t y _ => terms s t; under name t x y
  | .forallE _ s x _, .forallE name t y _ =>
    unless context.inWellFoundedStep && isDecrease s && isDecrease t do terms s t
    under name t x y
  | .letE _ s v x _, .letE name t w y _ => terms s t; terms v w; under name t x y
  | .proj m i x, .proj n j y => require (i == j); constants m n; terms x y
  | _, _ => throw none
  modify fun s => { s with terms := s.terms.insert key () }

private partial def closedTerms (a b : Expr) (us vs : List Name) (inBody inOpenStatement inOpenBody := false) : M Unit := do
  let context ← read
  let (a, b) ← if context.erasingProofs then pure (← context.expected.eraseProofs a, ← context.actual.eraseProofs b)
    else pure (a, b)
  let inBody := inBody && !context.holes.isEmpty
  withReader ({ · with inBody, inOpenStatement, inOpenBody, inWellFoundedStep := false, binders := [] }) do
    terms (byPosition a us) (byPosition b vs)

private partial def allConstants (ms ns : List Name) : M Unit := do
  require (ms.length == ns.length)
  for (m, n) in ms.zip ns do constants m n

/-- What fills a hole can change how Lean encodes the definition, as a recursive call does. Then it is enough that
the definition provably unfolds to the body that was asked for. -/
private partial def bodyOrEquation (x y : DefinitionVal) (bodies : Expr → Expr → M Unit) : M Unit := do
  let ({ expected, actual, holes, .. }, before) := (← read, ← get)
  try bodies x.value y.value catch culprit =>
    let some given := actual.unfolded? y.name | throw culprit
    unless holes.contains x.name && (← expected.isFixedByEquation x.name) do throw culprit
    set before
    bodies ((expected.unfolded? x.name).getD x.value) given

partial def constants (m n : Name) : M Unit := do
  let { expected, actual, mayRename, holes, .. } ← read
  if m == n && !expected.owns m && !actual.owns n then return
  if (← get).constants.contains (m, n) then return
  -- The pair is assumed equal while it is checked, since a type mentions itself. Any failure fails the whole comparison.
  modify fun s => { s with constants := s.constants.insert (m, n) () }
  require (mayRename || m == n || (isGenerated m && isGenerated n))
  let (some a, some b) := (expected.find? m, actual.find? n) | throw none
  let (us, vs) := pairUniverses a.type b.type a.levelParams b.levelParams
  let bodies (x y : Expr) := closedTerms x y us vs (inBody := true)
    (inOpenBody := !holes.isEmpty && (expected.partsOf m).any (·.hasSorry))
  let pairOff : M Unit := do
    require (expected.owns m && actual.owns n && (← get).paired.all fun (x, y) => x != m && y != n)
    modify fun s => { s with paired := s.paired.push (m, n) }
  try withReader ({ · with current := m }) do
    require (a.levelParams.length == b.levelParams.length)
    closedTerms a.type b.type us vs (inOpenStatement := holes.contains m)
    match a, b with
    | .thmInfo _, .thmInfo _ => pure ()
    | .defnInfo x, .defnInfo y =>
      let isOpen := !holes.isEmpty && x.value.hasSorry
      if isOpen then pairOff
      unless isOpen && isWhollySorry x.value do bodyOrEquation x y bodies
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

def statements (a b : Expr) : M Unit := do
  let (us, vs) := pairUniverses a b (parametersIn a) (parametersIn b)
  closedTerms a b us vs (inOpenStatement := !(← read).holes.isEmpty)

/-- Finding the proofs in a term is slow, so it is done only when the terms differ as they stand. -/
def run (context : Context) (comparison : M Unit) : IO (Except Culprit State) := do
  let attempt (context : Context) := ((comparison *> get).run context).run' {} |>.run
  -- The kernel accepts terms that `Meta` cannot type. A solution must not make a fault of ours with one.
  try
    if let .ok state ← attempt context then return .ok state
    attempt { context with erasingProofs := true }
  catch _ => return .error none

/-- Whether both sides declare this constant, and alike. -/
def isShared (context : Context) (name : Name) : IO Bool :=
  return context.expected.owns name && context.actual.owns name && (← run context (constants name name)).isOk

end Driver.Compare
