import Driver.Fork.Indexes
import Driver.Fork.Items
/-!
The driver's loops. The first process holds no imports. For each header it forks a process that
imports it, and that one forks a process for each item. Only the last ever reads an item's text.
-/
open Lean Driver

/-- Answers one request, and then the next for as long as each says to stay. -/
private partial def serveItem (imported : Imported) (indexes : Indexes) (isFirst := true) : IO Unit := do
  let request ← receiveJson
  indexes.install (warm := (← field (Option Bool) request "searches") == some true)
  let frames ← (Array.range (← field Nat request "frames")).mapM fun _ => receive
  if isFirst then confine; startThreads
  reply (← answer request (runItem imported request frames)) (← field Bool request "stay")
  serveItem imported indexes false

/-- Elaborates a text of the worker's own, so that items inherit the caches that it fills. -/
private def warm (imported : Imported) (text : String) : IO Unit := do
  startThreads
  let file ← elaborate imported text `_warm
  let declared := file.declared
  discard file.report
  stopThreads
  let used := declared.constants.fold (fun used _ info => used ++ dependencies (fun _ => none) info) #[]
  discard (imported.axiomsOfEach imported.env used)

private def sendReady : IO Unit := do
  sendJson (.mkObj [("event", "ready"), ("resident_kb", toJson (← ownMemoryKb).toNat)])

private def serveHeader (request : Json) (files : Std.HashMap String UInt32) : IO Unit := do
  startThreads
  let imported ← try importHeader request files catch error =>
    return ← sendJson (.mkObj [("event", "refused"), ("message", toString error)])
  stopThreads
  for (_, fd) in files do close fd
  sendReady
  repeat
    let order ← receiveJson
    match ← field String order "op" with
    | "item" =>
      let (timeout, output) := (← field Nat order "timeout_ms", ← field Nat order "output_bytes")
      if ← forkItem timeout.toUInt64 output.toUInt64 (← field Bool order "stay") then serveItem imported (← Indexes.current imported.env)
    | "dismiss" => dismiss
    | "warm" =>
      let text ← field String order "text"
      warm imported text
      -- Filling the caches has read most of the imports. After parking (see `parking.c`), the same text
      -- maps only those that an item is still likely to read, and they stay mapped.
      if ← field Bool order "parks" then parkImports; warm imported text
      tidyHeap
      sendReady
    | _ => break

def main : IO Unit := do
  stopThreads
  sendJson (.mkObj [("event", "started"), ("confines", ← canConfine)])
  let mut files : Std.HashMap String UInt32 := {}
  repeat
    let request ← receiveJson
    -- A header's process must find no module in the sandbox that its header does not import.
    let kept := Std.HashSet.ofArray (← field (Array String) request "kept")
    for (name, fd) in files do
      unless kept.contains name do close fd
    files := files.filter fun name _ => kept.contains name
    for name in ← field (Array String) request "new" do
      files := files.insert name (← receiveFile)
    if ← forkHeader then
      try serveHeader request files catch error => IO.eprintln error; IO.Process.forceExit 70
      IO.Process.forceExit 0
