import Driver.Declarations
/-! Does the kernel accept these declarations on top of the imports? -/
open Lean
namespace Driver

/-- One reason for not passing. -/
structure Finding where
  reason : String
  declaration : Name := .anonymous
  message : String
  deriving ToJson

/-- The imports with some declarations added. -/
structure Replayed where
  env : Environment
  imports : Kernel.Environment
  kernel : Kernel.Environment
  names : Array Name

/-- Whether the constant is one of the added ones. -/
def Replayed.owns (side : Replayed) (name : Name) : Bool :=
  (side.imports.find? name).isNone && (side.kernel.find? name).isSome

/-- A name as its author would write it. -/
def display (name : Name) : String :=
  if name.components.contains `_example then "the example" else s!"`{privateToUserName name}`"

private def isSafe : Declaration → Bool
  | .axiomDecl v => !v.isUnsafe
  | .opaqueDecl v => !v.isUnsafe
  | .defnDecl v => v.safety == .safe
  | .inductDecl _ _ _ isUnsafe => !isUnsafe
  | .thmDecl _ => true
  | .quotDecl | .mutualDefnDecl _ => false

/-- Lean generates equation lemmas on demand, so a file can repeat one that an import hid from it. -/
private def isRepeatedLemma (imports : Environment) : Declaration → Bool
  | .thmDecl v => match imports.toKernelEnv.find? v.name with
    | some (.thmInfo known) =>
      isReservedName imports v.name && known.levelParams == v.levelParams && known.type == v.type
    | _ => false
  | _ => false

/-- `check := false` is for declarations that the kernel has already accepted in a trusted process. -/
def replay (imports : Environment) (declarations : Array Declaration) (check := true) :
    ExceptT Finding IO Replayed := do
  let mut env := imports
  let mut names := #[]
  for declaration in declarations do
    if isRepeatedLemma imports declaration then continue
    let name := declaration.getTopLevelNames.headD .anonymous
    let refuse (cause : String) : ExceptT Finding IO Unit := throw ⟨"kernel", name, s!"{display name} {cause}"⟩
    if check && !isSafe declaration then refuse "is unsafe, so the kernel cannot vouch for it"
    if declaration.getNames.any (·.isAnonymous) then refuse "has no name"
    if let some taken := declaration.getNames.find? (env.toKernelEnv.find? · |>.isSome) then
      refuse s!"collides with {display taken}, which is already imported or declared"
    match env.addDeclCore 0 0 declaration none check with
    | .ok extended => env := extended
    | .error cause => refuse s!"is rejected by the kernel: {← (cause.toMessageData {}).toString}"
    names := names ++ declaration.getTopLevelNames
  return { env, imports := imports.toKernelEnv, kernel := env.toKernelEnv, names }

def Replayed.runMeta (side : Replayed) (action : MetaM α) (options : Options := {}) : IO α :=
  (·.1) <$> action.toIO { fileName := "", fileMap := default, options, maxHeartbeats := 0, maxRecDepth := 100000 }
    { env := side.env }

end Driver
