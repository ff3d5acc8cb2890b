import Driver.Tasks
/-!
The plain engine's program, which `lean --run` interprets. After `lean` has compiled a text, one process of it reads
the `.olean` and turns it into plain data. That file may be hostile, so this process is trusted no more than the text.
Another process of it is the judge, which never reads such a file.
-/
open Lean
namespace Driver

private def folder : System.FilePath := "/tmp/leanref"

/-- The module that `lean` has built, or none if it wrote nothing. -/
private unsafe def readBuilt : IO (Option ModuleData) := do
  let names := #["out.olean", "out.olean.server", "out.olean.private"]
  let parts ← (names.map fun (name : String) => folder / name).filterM fun path => (path.pathExists : IO Bool)
  if parts.isEmpty then return none else some <$> readModule parts

private def declaredIn (data : ModuleData) : Declared :=
  let places := positionsIn data
  (data.constants.foldl (fun (declared : Declared) info => declared.add info (lookup places info.name)) {}).inOrder

private unsafe def importFor (request : Json) : IO Imports := do
  searchPathRef.set ((← field (List String) request "search_path").map (⟨·⟩))
  enableInitializersExecution
  Imports.of (← importWhole (← namesIn request "imports"))

private unsafe def serve (request : Json) : IO Reply := do
  let task ← field String request "task"
  if task == "build" then
    let paths := (← field (Array String) request "endings").map fun ending => folder / s!"out.{ending}"
    return { fields := [], frames := ← paths.mapM fun path => IO.FS.readBinFile path <|> pure .empty }
  else if task == "check" || task == "declare" then
    let some data ← readBuilt
      | return { fields := [("unfinished", toJson ("Lean exited before the check was finished", (1 : Nat)))] }
    if task == "check" then check (← importFor request) request (declaredIn data) else declare request (declaredIn data) (pure data)
  else
    let indices := List.range (← field Nat request "inputs")
    let frames ← indices.mapM fun index => IO.FS.readBinFile (folder / s!"input.{index}")
    inspect (← importFor request) request frames.toArray

unsafe def plainMain : IO Unit := do
  let request ← IO.ofExcept (Json.parse (← IO.FS.readFile (folder / "request.json")))
  let frames ← answer request (serve request)
  let reply ← IO.FS.Handle.mk "/proc/self/fd/3" .write
  for frame in frames do
    reply.write ⟨((List.range 8).map fun byte => (frame.size >>> (8 * byte) % 256).toUInt8).toArray⟩
    reply.write frame
  reply.flush

end Driver
