import Lake
open Lake DSL
/-!
A lakefile for a package that only requires the user's project, so that this script can ask Lake how it would
compile each of the project's files. The worker adds the `require`.

Lake's library differs between versions. Each `first` lists the forms of one call, newest first, and Lean keeps the
first form that compiles. 4.27 and 4.33 both have the newest. Lake's other differences are in `lake_versions.py`.
-/
set_option linter.unusedVariables false

package leanrefDescribe

def optionsOf (options : Array LeanOption) : Array String := by
  first | exact options.map (·.asCliArg) | exact options.map fun option => s!"-D{option.name}={option.value.asCliFlagValue}"

def findModule (owner : Package) (name : Lean.Name) : Option Lake.Module := by
  first | exact owner.findTargetModule? name | exact owner.findModule? name

def libraryOptions (library : LeanLib) : Array String :=
  optionsOf (library.pkg.config.leanOptions ++ library.config.leanOptions)

/-- Lake has had `plugins` and `dynlibs` since 4.18. -/
def usesNativeCode (owner : Package) : Bool :=
  let loads (library : LeanLib) : Bool := by
    first | exact !library.plugins.isEmpty || !library.dynlibs.isEmpty | exact false
  !owner.externLibs.isEmpty || owner.leanLibs.any fun library => library.precompileModules || loads library

def symbolPrefix (owner : Package) : Option String := by first | exact owner.id? | exact none

def moduleJson (module : Lake.Module) : Lean.Json := .mkObj [
  ("name", Lean.toJson module.name.toString), ("source", Lean.toJson module.leanFile.toString),
  ("olean", Lean.toJson module.oleanFile.toString), ("c", Lean.toJson module.cFile.toString),
  ("arguments", Lean.toJson (module.weakLeanArgs ++ module.leanArgs ++ libraryOptions module.lib))]

/-- Reads module names, as their parts, from one file, and writes what Lake makes of them to another. -/
script describe arguments do
  let [input, output] := arguments | return 2
  let workspace ← getWorkspace
  let text ← (IO.FS.readFile input : IO String)
  let .ok (names : Array (Array String)) := Lean.Json.parse text >>= Lean.fromJson? | return 2
  let some project := workspace.packages.find? (·.dir.fileName == some "project") | return 2
  let modules := names.filterMap fun parts => findModule project (parts.foldl .str .anonymous)
  let described := Lean.Json.mkObj [
    ("modules", .arr (modules.map moduleJson)), ("package", Lean.toJson (symbolPrefix project)),
    ("source_folder", Lean.toJson project.srcDir.toString),
    ("library_folder", Lean.toJson project.leanLibDir.toString), ("c_folder", Lean.toJson project.irDir.toString),
    ("arguments", Lean.toJson (project.weakLeanArgs ++ project.moreLeanArgs ++ optionsOf project.config.leanOptions)),
    ("native", Lean.toJson (workspace.packages.any usesNativeCode))]
  (IO.FS.writeFile output described.compress : IO Unit)
  return 0
