import Driver.Fork.Examples
import Driver.Tasks
/-! What a forked process does with its request. -/
open Lean
namespace Driver

/-- The first frame is the text. The others are the files that it may read, such as those of `include_str`. -/
private def elaborateRequest (imported : Imported) (request : Json) (frames : Array ByteArray) : IO Elaborated := do
  let some text := String.fromUTF8? frames[0]! | throw (.userError "the source is not UTF-8")
  let folder : System.FilePath ← field String request "folder"
  let path := folder / (← field String request "path")
  let data ← field (Array String) request "data"
  unless data.isEmpty do
    IO.FS.createDirAll (path.parent.getD folder)
    IO.Process.setCurrentDir folder
  for name in data, content in frames[1:] do
    IO.FS.createDirAll ((folder / name).parent.getD folder)
    IO.FS.writeBinFile (folder / name) content
  elaborate imported text (nameOfParts (← field _ request "module")) (← field _ request "package") path.toString

def runItem (imported : Imported) (request : Json) (frames : Array ByteArray) : IO Reply := do
  let task ← field String request "task"
  unless task == "check" || task == "declare" do return ← inspect imported.toImports request frames
  let file ← elaborateRequest imported request frames
  let wantsSorries := (← field (Option Bool) request "sorries") == some true && file.warnsOfSorry
  let report := ("sorries", .arr (← if wantsSorries then file.sorries else pure #[])) :: (← file.report)
  if file.hasErrors then return { fields := report }
  let reply ← if task == "check" then check imported.toImports request file.declared else declare request file.declared
  return { reply with fields := reply.fields ++ report }

end Driver
