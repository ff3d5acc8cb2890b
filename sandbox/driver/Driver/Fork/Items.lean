import Driver.Fork.Examples
import Driver.Tasks
/-! What a forked process does with its request. -/
open Lean
namespace Driver

/-- The last frames are the files that the request's text may read, such as those of `include_str`. Gives the others. -/
private def writeDataFiles (request : Json) (frames : Array ByteArray) : IO (Array ByteArray) := do
  let data := (← field (Option (Array String)) request "data").getD #[]
  unless data.isEmpty do
    let (folder, file) : System.FilePath × System.FilePath := (← field String request "folder", ← field String request "file")
    IO.FS.createDirAll (file.parent.getD folder)
    IO.Process.setCurrentDir folder
    for name in data, content in frames[frames.size - data.size:] do
      IO.FS.createDirAll ((folder / name).parent.getD folder)
      IO.FS.writeBinFile (folder / name) content
  return frames.extract 0 (frames.size - data.size)

def runItem (imported : Imported) (request : Json) (frames : Array ByteArray) : IO Reply := do
  let (task, frames) := (← field String request "task", ← writeDataFiles request frames)
  unless task == "check" || task == "declare" do return ← inspect imported.toImports request frames
  let some text := String.fromUTF8? frames[0]! | throw (.userError "the source is not UTF-8")
  let file ← elaborate imported text (nameOfParts (← field _ request "module")) (← field _ request "package") (← field _ request "file")
    (stopAtFirstError := (← field (Option Bool) request "stop_at_first_error") == some true)
  let wantsSorries := (← field (Option Bool) request "sorries") == some true && file.warnsOfSorry
  let report := ("sorries", .arr (← (if wantsSorries then file.sorries else pure #[]))) :: (← file.report)
  if file.hasErrors then return { fields := report }
  let reply ← if task == "check" then check imported.toImports request file.declared else declare request file.declared (mkModuleData file.env)
  return { reply with fields := reply.fields ++ report }

end Driver
