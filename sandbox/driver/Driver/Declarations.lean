import Driver.Versions
/-! What a constant mentions, and how a set of constants becomes declarations for the kernel. -/
open Lean
namespace Driver

private unsafe def collect (e : Expr) : StateM (PtrSet Expr × NameHashSet) Unit := do
  match e with
  | .const name _ => modify fun (seen, names) => (seen, names.insert name)
  | .bvar .. | .sort .. | .lit .. | .fvar .. | .mvar .. => pure ()
  | _ =>
    if (← get).1.contains e then return
    modify fun (seen, names) => (seen.insert e, names)
    match e with
    | .app f a => collect f; collect a
    | .lam _ type body _ | .forallE _ type body _ => collect type; collect body
    | .letE _ type value body _ => collect type; collect value; collect body
    | .mdata _ inner => collect inner
    -- `Expr.getUsedConstants` overlooks a structure that only a projection names.
    | .proj name _ inner => modify (fun (seen, names) => (seen, names.insert name)); collect inner
    | _ => pure ()

def constantsIn (terms : List Expr) : Array Name :=
  unsafe ((terms.forM collect).run (mkPtrSet, {})).2.2.toArray

/-- The body of a definition, theorem or opaque constant. -/
def bodyOf : ConstantInfo → Option Expr
  | .defnInfo v => v.value | .thmInfo v => v.value | .opaqueInfo v => v.value | _ => none

abbrev Lookup := Name → Option ConstantInfo

/-- The types and constructors of a mutual block. -/
def blockOf (find : Lookup) (type : InductiveVal) : List InductiveType :=
  type.all.filterMap fun name => do
    let .inductInfo member ← find name | none
    let ctors := member.ctors.filterMap fun name => (find name).map ({ name, type := ·.type })
    return { name, type := member.type, ctors }

/-- What a constant rests on. A mutual block counts as its first type, so that there are no cycles. -/
def dependencies (find : Lookup) : ConstantInfo → Array Name
  | .ctorInfo v => #[v.induct]
  | .recInfo v => v.all.toArray
  | .inductInfo v =>
    if v.all.head? != some v.name then (v.all.take 1).toArray else
    let block := blockOf find v
    let own := concatMap block fun type => type.name :: type.ctors.map (·.name)
    (constantsIn <| concatMap block fun type => type.type :: type.ctors.map (·.type)).filter (!own.contains ·)
  | info => constantsIn (info.type :: (bodyOf info).toList)

private def declarationOf (find : Lookup) : ConstantInfo → Option Declaration
  | .axiomInfo v => some (.axiomDecl v)
  | .defnInfo v => some (.defnDecl v)
  | .thmInfo v => some (.thmDecl v)
  | .opaqueInfo v => some (.opaqueDecl v)
  | .inductInfo v =>
    if v.all.head? == some v.name then some (.inductDecl v.levelParams v.numParams (blockOf find v) v.isUnsafe)
    else none
  | .quotInfo _ => some .quotDecl
  -- The kernel derives these from their type, so a forged one is simply never seen.
  | .ctorInfo _ | .recInfo _ => none

/-- The names that a declaration is known by, without constructors and recursors. -/
def namesOf : Declaration → List Name
  | .axiomDecl v => [v.name] | .defnDecl v => [v.name] | .thmDecl v => [v.name] | .opaqueDecl v => [v.name]
  | .inductDecl _ _ types _ => types.map (·.name)
  | .mutualDefnDecl vs => vs.map (·.name)
  | .quotDecl => [``Quot]

def allNamesOf (declarations : Array Declaration) : Array Name := (concatMap declarations.toList namesOf).toArray

def termsOf : Declaration → List Expr
  | .axiomDecl v => [v.type]
  | .defnDecl v => [v.type, v.value] | .thmDecl v => [v.type, v.value] | .opaqueDecl v => [v.type, v.value]
  | .inductDecl _ _ types _ => concatMap types fun type => type.type :: type.ctors.map (·.type)
  | _ => []

/-- The declarations behind `roots` among the constants that `find` knows, each after those it uses. -/
partial def declarationsOf (find : Lookup) (roots : Array Name) : Array Declaration :=
  ((roots.forM visit).run ({}, #[])).2.2
where
  visit (name : Name) : StateM (NameHashSet × Array Declaration) Unit := do
    if (← get).1.contains name then return
    let some info := find name | return
    modify fun (seen, ordered) => (seen.insert name, ordered)
    (dependencies find info).forM visit
    if let some declaration := declarationOf find info then
      modify fun (seen, ordered) => (seen, ordered.push declaration)

def runMetaIn (env : Environment) (action : MetaM α) (options : Options := {}) : IO α :=
  (·.1) <$> action.toIO { fileName := "", fileMap := default, options, maxHeartbeats := 0, maxRecDepth := 100000 } { env }

/-- Each shared part is visited once. `Expr.replace` would start afresh below every projection. -/
private unsafe def renameShared (rename : Name → Name) (e : Expr) : StateM (Table (Ptr Expr) Expr) Expr := do
  if let some done := lookup (← get) ⟨e⟩ then return done
  let go := renameShared rename
  let done ← match e with
    | .const name levels => pure (if rename name == name then e else .const (rename name) levels)
    | .proj name index inner => .proj (rename name) index <$> go inner
    | .app function argument => e.updateApp! <$> go function <*> go argument
    | .lam _ type body _ => e.updateLambdaE! <$> go type <*> go body
    | .forallE _ type body _ => e.updateForallE! <$> go type <*> go body
    | .letE name type value body nondep => (Expr.letE name · · · nondep) <$> go type <*> go value <*> go body
    | .mdata _ inner => e.updateMData! <$> go inner
    | _ => pure e
  modify (·.insert ⟨e⟩ done)
  return done

/-- The term with other names for its constants, those of projections included. -/
def renameIn (rename : Name → Name) (e : Expr) : Expr := unsafe (renameShared rename e).run' {}

def renameDeclaration (rename : Name → Name) (declaration : Declaration) : Declaration :=
  let term := renameIn rename
  match declaration with
  | .axiomDecl v => .axiomDecl { v with name := rename v.name, type := term v.type }
  | .defnDecl v => .defnDecl { v with name := rename v.name, type := term v.type, value := term v.value, all := [rename v.name] }
  | .thmDecl v => .thmDecl { v with name := rename v.name, type := term v.type, value := term v.value, all := [rename v.name] }
  | .opaqueDecl v => .opaqueDecl { v with name := rename v.name, type := term v.type, value := term v.value, all := [rename v.name] }
  | .inductDecl levels parameters types isUnsafe =>
    let constructor (one : Constructor) : Constructor := { name := rename one.name, type := term one.type }
    let types := types.map fun type => { name := rename type.name, type := term type.type, ctors := type.ctors.map constructor }
    .inductDecl levels parameters types isUnsafe
  | other => other

/-- A `partial` definition is opaque to the kernel. Its body travels as an ordinary definition of this name. -/
def nameOfPartialBody (name : Name) : Name := .str name "_partial_body"

end Driver
