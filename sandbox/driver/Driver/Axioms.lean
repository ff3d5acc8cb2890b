import Driver.Declarations
/-! Which axioms does a constant rest on? -/
open Lean
namespace Driver

abbrev AxiomTable := Table Name (Array Name)

/-- Answers that were worked out before the fork, for imported constants, and those found since. -/
abbrev WalkM := ReaderT (Environment × AxiomTable) (StateM AxiomTable)

/--
Walks every term itself, opaque bodies included. A constant that is missing, unsafe or defined in a
circle is reported as an axiom of that name, since nothing stands behind it.
-/
partial def axiomsOf (name : Name) : WalkM (Array Name) := do
  let (env, known) ← read
  if let some axioms := lookup known name then return axioms
  if let some axioms := lookup (← get) name then return axioms
  modify (·.insert name #[name])
  let some info := kernelConstant env name | return #[name]
  if info.isUnsafe || info.isPartial then return #[name]
  let mut axioms := if info matches .axiomInfo _ then #[name] else #[]
  for used in dependencies (kernelConstant env) info do
    let found ← axiomsOf used
    axioms := if axioms.isEmpty then found else found.foldl (init := axioms) fun all one =>
      if all.contains one then all else all.push one
  modify (·.insert name axioms)
  return axioms

/-- An environment's imports, and what is already known of their axioms. -/
structure Imports where
  env : Environment
  axioms : AxiomTable := {}

def axiomsOfEach (env : Environment) (known : AxiomTable) (names : Array Name) : Array (Array Name) :=
  Id.run (((names.mapM axiomsOf).run (env, known)).run' {})

end Driver
