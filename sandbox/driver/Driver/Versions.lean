import Lean.Compiler.CSimpAttr
import Lean.Compiler.ImplementedByAttr
import Lean.Compiler.NoncomputableAttr
import Lean.Meta.Constructions
import Lean.Meta.InferType
import Lean.Meta.Transform
import Lean.Data.Json
import Lean.DeclarationRange
import Lean.Elab.Frontend
import Lean.Elab.Tactic.Meta
import Lean.Util.CollectLevelParams
import Lean.Util.PtrSet
import Lean.Util.ReplaceLevel
import Lean.Util.Sorry
/-!
All that the judge needs and that Lean has changed since 4.9. Each `first` lists the forms, newest first.
The other files of this folder use only what every version has; `Fork/` may use anything.
-/
open Lean
namespace Driver
set_option linter.unusedVariables false

abbrev Table (α β : Type) [BEq α] [Hashable α] : Type := by
  first | exact Std.HashMap α β | exact Lean.HashMap α β

@[inline] def lookup {α β : Type} [BEq α] [Hashable α] (table : Table α β) (key : α) : Option β := by
  first | exact Std.HashMap.get? table key | exact Lean.HashMap.find? table key

/-- The constant as the kernel has it, whatever `module` hides from the elaborator. -/
def kernelConstant (env : Environment) (name : Name) : Option ConstantInfo := by
  first | exact env.toKernelEnv.find? name | exact env.find? name

/-- `steps` limits the work of the whole thread, and 0 is no limit. Older versions check the declaration even if they need not. -/
def kernelAdd (env : Environment) (declaration : Declaration) (check : Bool) (steps : USize := 0) : Except MessageData Environment :=
  let explained {ε : Type} (result : Except ε Environment) (explain : ε → MessageData) : Except MessageData Environment :=
    match result with | .ok env => .ok env | .error cause => .error (explain cause)
  by first
    | exact explained (env.addDeclCore steps 0 declaration none check) (·.toMessageData {})
    | exact explained (env.addDeclCore steps declaration none check) (·.toMessageData {})
    | exact explained (env.addDeclCore steps declaration none) (·.toMessageData {})
    | exact explained (env.addDeclCore steps declaration) (·.toMessageData {})
    | exact explained (env.addDecl steps declaration none) (·.toMessageData {})
    | exact explained (env.addDecl steps declaration) (·.toMessageData {})
    | exact explained (env.addDecl declaration) (·.toMessageData {})

/-- The `casesOn` that Lean makes for a type. -/
def genuineCasesOn (env : Environment) (type : Name) : Option Declaration := by
  first
    | exact (mkCasesOnImp env.toKernelEnv type).toOption
    | exact (mkCasesOnImp env type).toOption
    | exact none

/-- Newer compilers have to be told of each type. -/
def compileTypes (types : Array Name) : CoreM Unit := by
  first | exact compileDecls types | exact pure ()

/-- All of a built module, from its `.olean` and, for a `module`, its server and private parts. -/
def readModule (parts : Array System.FilePath) : IO ModuleData := by
  first
    | exact (fun read => (read.map Prod.fst).back?.getD default) <$> readModuleDataParts parts
    | exact Prod.fst <$> readModuleData parts[0]!

/-- As a file that is no `module` imports them: with every proof, and with their notations. -/
def importWhole (modules : Array Name) : IO Environment := by
  first
    | exact importModules (modules.map ({ module := · })) {} (leakEnv := true) (loadExts := true)
    | exact importModules (modules.map ({ module := · })) {}

/-- Gives each option, whose value is still text, the type that it was declared with. -/
def typedOptions (options : Options) : IO Options := by
  first | exact Language.Lean.reparseOptions options | exact reparseOptions options

def isInstanceIn (env : Environment) (name : Name) : Bool := by
  first | exact Meta.isInstanceCore env name | exact Meta.isGlobalInstance env name

def concatMap {α β : Type} (values : List α) (f : α → List β) : List β := values.foldr (f · ++ ·) []

def userName (name : Name) : Name := (privateToUserName? name).getD name

end Driver
