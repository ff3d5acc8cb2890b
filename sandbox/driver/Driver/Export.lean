import Driver.Declarations
/-!
Constants with all that they depend on, in version 3.1.0 of lean4export's format, which outside kernels read.
Each line is JSON. It defines the next name, level or term by the numbers of earlier ones, or is a declaration.
-/
open Lean
namespace Driver.Export

structure State where
  text : String := ""
  names : Table Name Nat := ({} : Table Name Nat).insert .anonymous 0
  levels : Table Level Nat := ({} : Table Level Nat).insert .zero 0
  terms : Table Expr Nat := {}
  /-- Terms that differ only in metadata are written alike, and readers refuse a line that repeats. -/
  termLines : Table String Nat := {}
  declared : NameSet := {}
  axioms : Array Name := #[]
  hasStrings : Bool := false

abbrev M := ReaderT Lookup (EStateM String State)

private def write (line : String) : M Unit := modify fun s => { s with text := (s.text ++ line).push '\n' }

private def quoted (text : String) : String := (Json.str text).compress

private def numbers (all : List Nat) : String := "[" ++ ",".intercalate (all.map toString) ++ "]"

private def name (n : Name) : M Nat := do
  if let some index := lookup (← get).names n then return index
  let content ← match n with
    | .anonymous => throw "the empty name is known"
    | .str parent part => pure s!"\"str\":\{\"pre\":{← name parent},\"str\":{quoted part}}"
    | .num parent part => pure s!"\"num\":\{\"i\":{part},\"pre\":{← name parent}}"
  let index ← modifyGet fun s => (s.names.size, { s with names := s.names.insert n s.names.size })
  write s!"\{\"in\":{index},{content}}"
  return index

private def level (l : Level) : M Nat := do
  if let some index := lookup (← get).levels l then return index
  let content ← match l with
    | .succ a => pure s!"\"succ\":{← level a}"
    | .max a b => pure s!"\"max\":{numbers [← level a, ← level b]}"
    | .imax a b => pure s!"\"imax\":{numbers [← level a, ← level b]}"
    | .param n => pure s!"\"param\":{← name n}"
    | .zero | .mvar _ => throw "a declaration has a universe metavariable"
  let index ← modifyGet fun s => (s.levels.size, { s with levels := s.levels.insert l s.levels.size })
  write s!"\{\"il\":{index},{content}}"
  return index

private def binder (n type body : Nat) (info : BinderInfo) : String :=
  let style := match info with
    | .default => "default" | .implicit => "implicit" | .strictImplicit => "strictImplicit" | .instImplicit => "instImplicit"
  s!"\{\"binderInfo\":\"{style}\",\"body\":{body},\"name\":{n},\"type\":{type}}"

private def termLine (content : String) : M Nat := do
  if let some index := lookup (← get).termLines content then return index
  let index ← modifyGet fun s => (s.termLines.size, { s with termLines := s.termLines.insert content s.termLines.size })
  write s!"\{{content},\"ie\":{index}}"
  return index

private def nameList (all : List Name) : M Json := toJson <$> all.mapM name

private def find (n : Name) : M ConstantInfo := do
  let some info := (← read) n | throw s!"there is no constant {n}"
  return info

/-- A block's own recursors, and then those for the types that it nests. -/
private partial def recursorsOf (find : Lookup) (block : List Name) : List RecursorVal :=
  let recursor (n : Name) := match find n with
    | some (.recInfo v) => if v.all == block then some v else none
    | _ => none
  let rec nested (index : Nat) := (recursor (.str block.head! s!"rec_{index}")).elim [] (· :: nested (index + 1))
  block.filterMap (recursor <| .str · "rec") ++ nested 1

mutual

private partial def term (e : Expr) : M Nat := do
  if let some index := lookup (← get).terms e then return index
  let index ← match e with
    | .mdata _ inner => term inner
    | .bvar index => termLine s!"\"bvar\":{index}"
    | .sort l => termLine s!"\"sort\":{← level l}"
    | .const n levels => termLine s!"\"const\":\{\"name\":{← name n},\"us\":{numbers (← levels.mapM level)}}"
    | .app f a => termLine s!"\"app\":\{\"fn\":{← term f},\"arg\":{← term a}}"
    | .lam n type body info => termLine s!"\"lam\":{binder (← name n) (← term type) (← term body) info}"
    | .forallE n type body info => termLine s!"\"forallE\":{binder (← name n) (← term type) (← term body) info}"
    | .letE n type value body _ =>
      termLine s!"\"letE\":\{\"name\":{← name n},\"type\":{← term type},\"value\":{← term value},\"body\":{← term body},\"nondep\":false}"
    | .proj n index inner => termLine s!"\"proj\":\{\"typeName\":{← name n},\"idx\":{index},\"struct\":{← term inner}}"
    | .lit (.natVal n) => termLine s!"\"natVal\":\"{n}\""
    | .lit (.strVal text) => do
      -- A kernel spells a literal out with these.
      unless ← modifyGet fun s => (s.hasStrings, { s with hasStrings := true }) do constants #[``Char.ofNat, ``String, `String.ofList]
      termLine s!"\"strVal\":{quoted text}"
    | .fvar _ | .mvar _ => throw "a declaration has a free variable or a metavariable"
  modifyGet fun s => (index, { s with terms := s.terms.insert e index })

private partial def entry (v : ConstantVal) (more : List (String × Json)) : M Json := do
  discard (v.levelParams.mapM (level ∘ .param))
  return .mkObj (("name", toJson (← name v.name)) :: ("levelParams", ← nameList v.levelParams) :: ("type", toJson (← term v.type)) :: more)

private partial def withValue (v : ConstantVal) (value : Expr) (more : List (String × Json)) : M Json := do
  entry v (("value", toJson (← term value)) :: ("all", ← nameList [v.name]) :: more)

private partial def block (names : List Name) : M Json := do
  let recursors := recursorsOf (← read) names
  let mut (types, ctors) := (#[], #[])
  for member in names do
    let .inductInfo v ← find member | throw s!"{member} is no inductive type"
    types := types.push <| ← entry v.toConstantVal [
      ("numParams", toJson v.numParams), ("numIndices", toJson v.numIndices), ("all", ← nameList v.all), ("ctors", ← nameList v.ctors),
      ("numNested", toJson (recursors.length - names.length)), ("isRec", v.isRec), ("isReflexive", v.isReflexive), ("isUnsafe", v.isUnsafe)]
    for ctor in v.ctors do
      let .ctorInfo v ← find ctor | throw s!"{ctor} is no constructor"
      ctors := ctors.push <| ← entry v.toConstantVal [
        ("induct", toJson (← name v.induct)), ("cidx", toJson v.cidx), ("numParams", toJson v.numParams),
        ("numFields", toJson v.numFields), ("isUnsafe", v.isUnsafe)]
  let recs ← recursors.mapM fun v => do
    let rules ← v.rules.mapM fun rule =>
      return Json.mkObj [("ctor", toJson (← name rule.ctor)), ("nfields", toJson rule.nfields), ("rhs", toJson (← term rule.rhs))]
    entry v.toConstantVal [
      ("all", ← nameList v.all), ("numParams", toJson v.numParams), ("numIndices", toJson v.numIndices), ("numMotives", toJson v.numMotives),
      ("numMinors", toJson v.numMinors), ("rules", toJson rules), ("k", v.k), ("isUnsafe", v.isUnsafe)]
  return .mkObj [("types", .arr types), ("ctors", .arr ctors), ("recs", toJson recs)]

private partial def declaration (one : Declaration) : M Unit := do
  let declare (kind : String) (content : Json) := write (Json.mkObj [(kind, content)]).compress
  match one with
  | .axiomDecl v =>
    declare "axiom" (← entry v.toConstantVal [("isUnsafe", v.isUnsafe)])
    modify fun s => { s with axioms := s.axioms.push v.name }
  | .defnDecl v =>
    let hints : Json := match v.hints with
      | .opaque => "opaque" | .abbrev => "abbrev" | .regular height => .mkObj [("regular", toJson height.toNat)]
    declare "def" (← withValue v.toConstantVal v.value [("hints", hints), ("safety", if v.safety == .safe then "safe" else "unsafe")])
  | .thmDecl v => declare "thm" (← withValue v.toConstantVal v.value [])
  | .opaqueDecl v => declare "opaque" (← withValue v.toConstantVal v.value [("isUnsafe", v.isUnsafe)])
  | .inductDecl .. => declare "inductive" (← block (namesOf one))
  | .quotDecl =>
    for (n, kind) in [(``Quot, "type"), (``Quot.mk, "ctor"), (``Quot.lift, "lift"), (``Quot.ind, "ind")] do
      declare "quot" (← entry (← find n).toConstantVal [("kind", .str kind)])
  | .mutualDefnDecl _ => throw "unsafe definitions cannot be exported"

private partial def constants (roots : Array Name) : M Unit := do
  for one in declarationsOf (← read) roots do
    let known := (namesOf one).head!
    unless (← get).declared.contains known do
      modify fun s => { s with declared := s.declared.insert known }
      declaration one

end

end Export

/-- The text, and the axioms that it declares. -/
def exportConstants (env : Environment) (roots : Array Name) : Except String (String × Array Name) :=
  let about := Json.mkObj [
    ("exporter", .mkObj [("name", "leanref"), ("version", "1")]), ("format", .mkObj [("version", "3.1.0")]),
    ("lean", .mkObj [("version", versionString), ("githash", githash)])]
  -- A kernel needs these two for literals and quotients, which do not mention them.
  let work := do Export.write (Json.mkObj [("meta", about)]).compress; Export.constants (#[``Nat, ``Eq] ++ roots)
  match (work.run (kernelConstant env)).run {} with
  | .ok _ state => .ok (state.text, state.axioms)
  | .error cause _ => .error cause

end Driver
