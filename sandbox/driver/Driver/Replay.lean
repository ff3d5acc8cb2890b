import Driver.Inductives
/-! Does the kernel accept these declarations on top of the imports? -/
open Lean
namespace Driver

/-- One reason for not passing. -/
structure Finding where
  reason : String
  declaration : Name := .anonymous
  message : String
  deriving ToJson

/-- The imports with one text's declarations added. The code calls this a side, as in the two sides of a comparison. -/
structure Replayed where
  env : Environment
  imports : Environment
  names : Array Name
  /-- The unsafe declarations, which are left out: the kernel cannot vouch for them, and lets nothing safe mention them. -/
  unsafeNames : Array Name
  /-- The theorems that may stand in for their definitions' bodies; see `Recursion.lean`. -/
  equations : Array Name := #[]

def Replayed.find? (side : Replayed) (name : Name) : Option ConstantInfo := kernelConstant side.env name

/-- Whether the constant is one of the added ones. -/
def Replayed.owns (side : Replayed) (name : Name) : Bool :=
  (kernelConstant side.imports name).isNone && (side.find? name).isSome

def Replayed.typeOf (side : Replayed) (name : Name) : Expr := (side.find? name).elim default (·.type)

def isGenerated (name : Name) : Bool := hasGeneratedName (userName name)

def lastPart : Name → Name
  | .str _ part => .mkSimple part
  | other => other

def isExample (name : Name) : Bool := name.components.contains `_example

/-- A name as its author would write it. -/
def display (name : Name) : String := if isExample name then "the example" else s!"`{userName name}`"

def unsafeFinding (name : Name) : Finding :=
  ⟨"kernel", name, s!"{display name} is unsafe, so the kernel cannot vouch for it"⟩

private def isSafe : Declaration → Bool
  | .axiomDecl v => !v.isUnsafe
  | .opaqueDecl v => !v.isUnsafe
  | .defnDecl v => v.safety == .safe
  | .inductDecl _ _ _ isUnsafe => !isUnsafe
  | .thmDecl _ => true
  | .quotDecl | .mutualDefnDecl _ => false

/-- Lean generates equation lemmas on demand, so a file can repeat one that an import hid from it. -/
private def isRepeatedLemma (imports : Environment) : Declaration → Bool
  | .thmDecl v => match kernelConstant imports v.name with
    | some (.thmInfo known) =>
      isReservedName imports v.name && known.levelParams == v.levelParams && known.type == v.type
    | _ => false
  | _ => false

private def namesTaken : Declaration → List Name
  | .inductDecl _ _ types _ => concatMap types fun type => type.name :: .str type.name "rec" :: type.ctors.map (·.name)
  | declaration => namesOf declaration

/-- `check := false` is for declarations that the kernel has already accepted in a trusted process. -/
def replay (imports : Environment) (declarations : Array Declaration) (check := true) :
    ExceptT Finding IO Replayed := do
  let mut env := imports
  let mut names := #[]
  let mut unsafeNames := #[]
  for declaration in declarations do
    if isRepeatedLemma imports declaration then continue
    let name := (namesOf declaration).headD .anonymous
    if !isSafe declaration then
      unsafeNames := unsafeNames.push name
      continue
    let refuse (cause : String) : ExceptT Finding IO Unit := throw ⟨"kernel", name, s!"{display name} {cause}"⟩
    if (namesTaken declaration).any (·.isAnonymous) then refuse "has no name"
    if let some taken := (namesTaken declaration).find? (kernelConstant env · |>.isSome) then
      refuse s!"collides with {display taken}, which is already imported or declared"
    match kernelAdd env declaration check with
    | .ok extended => env := extended
    | .error cause => refuse s!"is rejected by the kernel: {← cause.toString}"
    if check then
      if let some flaw ← flawOfInductive env declaration then refuse s!"is an inductive type that {flaw}"
    names := names ++ (namesOf declaration).toArray
  return { env, imports, names, unsafeNames }

def Replayed.runMeta (side : Replayed) (action : MetaM α) (options : Options := {}) : IO α :=
  runMetaIn side.env action options

/-- The constant of that name, if the text itself declared it. -/
def Replayed.findOwn? (side : Replayed) (name : Name) : Option ConstantInfo :=
  if side.owns name then side.find? name else none

/-- The text's own declarations that these constants rest on, themselves included, each after those that it uses. -/
def Replayed.reachedFrom (side : Replayed) (roots : Array Name) : Array Name :=
  allNamesOf (declarationsOf side.findOwn? roots)

/-- Replaces each proof by `lcProof`. No safe declaration can mention that, so it cannot be mistaken for a real term. -/
def Replayed.eraseProofs (side : Replayed) (e : Expr) : IO Expr :=
  side.runMeta <| Meta.transform e fun part =>
    return if ← Meta.isProof part then .done (.const ``lcProof []) else .continue

/-- A declaration's statement and body, and those of the definitions that Lean generated for it.
A generated theorem gives only its proof. If the declaration is itself a theorem, its proof is left out. -/
def Replayed.partsOf (side : Replayed) (name : Name) : List Expr :=
  let find (used : Name) := if used == name || (side.owns used && isGenerated used) then side.find? used else none
  concatMap (declarationsOf find #[name]).toList fun
    | .defnDecl v => [v.type, v.value]
    | .opaqueDecl v => [v.type, v.value]
    | .thmDecl v => if v.name == name then [v.type] else [v.value]
    | _ => []

end Driver
