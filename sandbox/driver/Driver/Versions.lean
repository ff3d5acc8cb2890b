import Lean.Compiler.CSimpAttr
import Lean.Compiler.ExternAttr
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
The parts of Lean's library that the judge needs and that have changed since Lean 4.9.

Each `first` lists the forms of one call, newest first, and Lean keeps the first form that compiles. The other files
outside `Fork/` may use only what every version has. `Fork/Versions.lean` does the same job for the fork engine.

The `do` notation has changed too. To check that a file suits older versions, compile it with `-Dbackward.do.legacy=true`.
-/
open Lean
namespace Driver
set_option linter.unusedVariables false

/-- A hash map. `Std.HashMap` came with 4.11. -/
abbrev Table (α β : Type) [BEq α] [Hashable α] : Type := by
  first | exact Std.HashMap α β | exact Lean.HashMap α β

@[inline] def lookup {α β : Type} [BEq α] [Hashable α] (table : Table α β) (key : α) : Option β := by
  first | exact Std.HashMap.get? table key | exact Lean.HashMap.find? table key

/-- The constant as the kernel has it, even if `module` hides its body from the elaborator.
The kernel has had an environment of its own since 4.17. -/
def kernelConstant (env : Environment) (name : Name) : Option ConstantInfo := by
  first | exact env.toKernelEnv.find? name | exact env.find? name

/-- Adds a declaration through the kernel. `steps` limits the work of the whole thread, and 0 means no limit.
The first form is that of 4.33, and the second that of 4.27. The older ones check the declaration even if `check` is false. -/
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

/-- The `casesOn` that Lean makes for a type. Lean gives it as a declaration since 4.10, and from the kernel's environment since 4.17. -/
def genuineCasesOn (env : Environment) (type : Name) : Option Declaration := by
  first
    | exact (mkCasesOnImp env.toKernelEnv type).toOption
    | exact (mkCasesOnImp env type).toOption
    | exact none

/-- Tells the compiler about inductive types, which the compiler that came with 4.22 needs. -/
def compileTypes (types : Array Name) : CoreM Unit := by
  first | exact compileDecls types | exact pure ()

/-- Reads a built module from its `.olean` file. In 4.27 and 4.33 a `module` has a server part and a private
part too, and the last part holds everything. -/
def readModule (parts : Array System.FilePath) : IO ModuleData := by
  first
    | exact (fun read => (read.map Prod.fst).back?.getD default) <$> readModuleDataParts parts
    | exact Prod.fst <$> readModuleData parts[0]!

/-- Imports modules as an ordinary file does: with every proof, and with their notations. Since 4.20 the notations
have to be asked for. -/
def importWhole (modules : Array Name) : IO Environment := by
  first
    | exact importModules (modules.map ({ module := · })) {} (leakEnv := true) (loadExts := true)
    | exact importModules (modules.map ({ module := · })) {}

def typedOptionsBefore411 (options : Options) : IO Options := do
  let mut typed := options
  for (name, value) in options do
    let .ofString text := value | continue
    match (← getOptionDecl name).defValue with
    | .ofBool _ => typed := typed.set name (text == "true")
    | .ofNat _ => typed := typed.set name (text.toNat?.getD 0)
    | _ => pure ()
  return typed

/-- Converts each option's value from text to the type that the option was declared with. Lean's library can do this since 4.11. -/
def typedOptions (options : Options) : IO Options := by
  first | exact Language.Lean.reparseOptions options | exact reparseOptions options | exact typedOptionsBefore411 options

def hasGeneratedNameBefore410 : Name → Bool
  | .anonymous => false
  | .num .. => true
  | .str parent part =>
    let isNumbered (start : String) := start.toList.isPrefixOf part.toList && (part.toList.drop start.length).all fun c => c.isDigit || c == '_'
    parent.isInternalOrNum || part.startsWith "_" || ["eq_", "match_", "proof_"].any isNumbered

/-- Whether it is a name of the kind that Lean generates, such as `f.match_1`. Lean's library can tell since 4.10. -/
def hasGeneratedName (name : Name) : Bool := by
  first | exact name.isInternalDetail | exact hasGeneratedNameBefore410 name

/-- Whether the constant is an instance. 4.27 has the first form. -/
def isInstanceIn (env : Environment) (name : Name) : Bool := by
  first | exact Meta.isInstanceCore env name | exact Meta.isGlobalInstance env name

/-- An entry for Lean's table of macros. 4.27 has the field `isBuiltin`, and 4.15 does not. -/
def macroEntry (kind declaration : Name) (expand : Macro) : KeyedDeclsAttribute.AttributeEntry Macro := by
  first
    | exact { key := kind, declName := declaration, isBuiltin := false, value := expand }
    | exact { key := kind, declName := declaration, value := expand }

/-- Since 4.29, `native_decide` and `bv_decide` declare an axiom that their code gives `true`. Before, they wrote
`Lean.ofReduceBool code true rfl`, for which the kernel runs the code, and a judge's kernel has none of a text's code.
This rewrites the old form as the new one, and gives the axioms that the term then uses. -/
partial def withNativeClaims (term : Expr) (claims : List AxiomVal := []) : Expr × List AxiomVal :=
  let codeOf (part : Expr) : Option Expr :=
    if part.isAppOfArity `Lean.ofReduceBool 3 && (part.getArg! 0).isConst && (part.getArg! 1).isConstOf ``Bool.true
    then some (part.getArg! 0) else none
  match (term.find? fun part => (codeOf part).isSome).bind codeOf with
  | none => (term, claims)
  | some code =>
    let (name, levelParams) := (Name.str code.constName! "_native_claim", (collectLevelParams {} code).params.toList)
    let type := mkApp3 (.const ``Eq [.succ .zero]) (.const ``Bool []) code (.const ``Bool.true [])
    let rewritten := term.replace fun part => if codeOf part == some code then some (.const name (levelParams.map .param)) else none
    withNativeClaims rewritten ({ name, levelParams, type, isUnsafe := false } :: claims)

/-- `List.flatMap`, which has had that name since 4.14. -/
def concatMap {α β : Type} (values : List α) (f : α → List β) : List β := values.foldr (f · ++ ·) []

/-- A name without the prefix that `private` gives it. -/
def userName (name : Name) : Name := (privateToUserName? name).getD name

end Driver
