import Driver.Declarations
/-! Which axioms does a constant rest on? -/
open Lean
namespace Driver

abbrev AxiomTable := Table Name (Array Name)

/-- An environment's imports, and what this process has learnt of their axioms. -/
structure Imports where
  env : Environment
  axioms : IO.Ref AxiomTable

def Imports.of (env : Environment) : BaseIO Imports := return { env, axioms := ← IO.mkRef {} }

/--
Walks every term itself, opaque bodies included. A constant that is missing, unsafe or defined in a
circle is reported as an axiom of that name, since nothing stands behind it.

`env` extends the imports. The results for imported constants are cached in `imports`, where later texts find them.
The results for the text's own constants are cached in `own`.
-/
private partial def walk (imports : Imports) (env : Environment) (own : IO.Ref AxiomTable) (name : Name) :
    BaseIO (Array Name) := do
  if let some axioms := lookup (← imports.axioms.get) name then return axioms
  if let some axioms := lookup (← own.get) name then return axioms
  own.modify (·.insert name #[name])
  let some info := kernelConstant env name | return #[name]
  if info.isUnsafe || info.isPartial then return #[name]
  let mut axioms := if info matches .axiomInfo _ then #[name] else #[]
  for used in dependencies (kernelConstant env) info do
    let found ← walk imports env own used
    axioms := if axioms.isEmpty then found else found.foldl (init := axioms) fun all one =>
      if all.contains one then all else all.push one
  (if (kernelConstant imports.env name).isSome then imports.axioms else own).modify (·.insert name axioms)
  return axioms

def Imports.axiomsOfEach (imports : Imports) (env : Environment) (names : Array Name) : BaseIO (Array (Array Name)) := do
  names.mapM (walk imports env (← IO.mkRef {}))

end Driver
