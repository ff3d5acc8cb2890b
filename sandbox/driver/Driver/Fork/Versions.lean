import Lean
/-!
The parts of Lean's library that the fork engine needs and that have changed since Lean 4.27.
As in `Driver/Versions.lean`, each `first` lists the forms of one call, newest first.
-/
open Lean Elab
namespace Driver
set_option linter.unusedVariables false

/-- Since 4.26, which brought `ST.Out`, a C function of type `BaseIO α` returns a bare `α`, as those in `c/fork/` do.
An older Lean would link with them and then crash, so this line stops its build at once. -/
example : Type := ST.Out Unit Unit

/-- Tells `importModules` where a module's built files are. `oleans` has the `.olean` file and, for a `module`, its
server and private parts. `code` ends with its `.ir` file, if it has one. 4.33 takes the two lists, and 4.27 takes one. -/
def builtFiles (oleans code : Array System.FilePath) : ImportArtifacts := by
  first
    | exact ImportArtifacts.ofArrays #[oleans, code]
    | exact ImportArtifacts.ofArray (oleans.extract 0 1 ++ code.back?.toArray ++ oleans.extract 1 oleans.size)

/-- Adds a warning for each import of a deprecated module. Modules can be deprecated since 4.31. -/
def warnOfDeprecatedImports (env : Environment) (options : Options) (input : Parser.InputContext) (header : HeaderSyntax)
    (log : MessageLog) : MessageLog := by
  first
    | exact checkDeprecatedImports env (HeaderSyntax.imports header) options input (HeaderSyntax.startPos header) log (some header)
    | exact log

/-- The reference that an environment extension holds. 4.27 keeps the index of `exact?` in such a reference,
and 4.33 in a global one. -/
def referenceIn {α : Type} (extension : EnvExtension (IO.Ref (Option α))) (env : Environment) : BaseIO (IO.Ref (Option α)) := do
  let _ : Inhabited (IO.Ref (Option α)) := ⟨← IO.mkRef none⟩
  return extension.getState env

end Driver
