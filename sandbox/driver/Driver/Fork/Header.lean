import Driver.Fork.System
import Driver.Fork.Versions
import Driver.Axioms
/-! Importing a header, as `lean` does. -/
open Lean Elab
namespace Driver

structure Imported extends Imports where
  options : Options
  header : ModuleHeader

/-- `files` gives the descriptor that holds each built file of the project's own modules. -/
def importHeader (request : Json) (files : Std.HashMap String UInt32) : IO Imported := do
  searchPathRef.set ((← field (List String) request "search_path").map (⟨·⟩))
  let mut arts : NameMap ImportArtifacts := {}
  for (parts, oleans, code) in ← field (Array (Array String × Array String × Array String)) request "modules" do
    let paths (group : Array String) : Array System.FilePath := group.map fun name => ⟨s!"/proc/self/fd/{files[name]!}"⟩
    arts := arts.insert (nameOfParts parts) (builtFiles (paths oleans) (paths code))
  -- These are the defaults of the `lean` command. Without them, some verdicts would differ from those of `lean`.
  let options := Elab.async.setIfNotSet (internal.cmdlineSnapshots.set (← optionsIn request) true) true
  let input := Parser.mkInputContext (← field String request "text") "<header>"
  let (stx, _, _) ← Parser.parseHeader input
  let header := HeaderSyntax.toModuleHeader stx
  -- The interpreter prefers a function's machine code, where it finds some.
  if let some library ← field (Option String) request "compiled" then loadDynlib library
  unsafe enableInitializersExecution
  let env ← importModules header.imports options (trustLevel := 1024) (leakEnv := true) (loadExts := true)
    (level := if header.isModule then .exported else .private) (arts := arts)
  return { toImports := ← Imports.of env, header, options := ← typedOptions options }

end Driver
