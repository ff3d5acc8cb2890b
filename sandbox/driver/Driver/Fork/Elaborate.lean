import Driver.Fork.FirstError
import Driver.Fork.Header
/-! Running a file's commands on top of its imports. -/
open Lean Elab
namespace Driver

structure Elaborated where
  env : Environment
  fileMap : FileMap
  messages : Array Message
  trees : Array InfoTree := #[]
  /-- Whether info trees were off somewhere, so that an example may have gone unseen. -/
  blind : Bool := false
  /-- Why part of the file went unseen, and from where. -/
  unfinished : Option (String × Position) := none
  /-- Whether elaboration stopped at the first error. Only `messages` is filled in then. -/
  stoppedEarly : Bool := false

def Elaborated.hasErrors (file : Elaborated) : Bool := file.messages.any (·.severity == .error)

partial def elaborate (imported : Imported) (source : String) (module : Name) (package : Option String := none)
    (fileName := "Main.lean") (stopAtFirstError := false) : IO Elaborated := do
  let input := Parser.mkInputContext source fileName
  let (header, parserState, log) ← Parser.parseHeader input
  let fileMap := input.fileMap
  if log.hasErrors then return { env := imported.env, fileMap, messages := log.toArray }
  unless HeaderSyntax.imports header == imported.header.imports &&
      HeaderSyntax.isModule header == imported.header.isModule do
    throw <| .userError "Lean reads this file's header otherwise than leanref does"
  let env := imported.env.setMainModule module |>.setModulePackage package
  let log := warnOfDeprecatedImports env imported.options input header log
  let env ← if stopAtFirstError then withEarlyErrors env else pure env
  let start := Command.mkState env {} (internal.cmdlineSnapshots.set imported.options !stopAtFirstError)
  let first := (← Language.Lean.processCommands input parserState start).get
  if stopAtFirstError then
    let found := firstError input start first log.toArray
    unless found matches .noError do
      (Language.toSnapshotTree first).children.forM (·.cancelRec)
      let .decided messages := found | return ← elaborate imported source module package fileName
      return { env, fileMap, messages := messages.filter (!·.isSilent), stoppedEarly := true }
  let mut snapshots := #[first]
  let mut last := first
  repeat
    let some next := last.nextCmdSnap? | break
    last := next.get
    snapshots := snapshots.push last
  let messages := (Language.toSnapshotTree first).getAll.foldl (· ++ ·.diagnostics.msgLog.toArray) log.toArray
  let state := last.elabSnap.resultSnap.get.cmdState
  let trees := snapshots.filterMap (·.elabSnap.infoTreeSnap.get.infoTree?)
  let sawAll := state.infoState.enabled && trees.size == snapshots.size && trees.all (· matches .context ..)
  let unfinished :=
    if last.stx.isOfKind ``Parser.Command.eoi then none else some "the file stops here, so the rest was not checked"
  return {
    env := state.env, fileMap, messages := messages.filter (!·.isSilent), trees, blind := !sawAll
    unfinished := unfinished.map (·, fileMap.toPosition (last.stx.getPos?.getD 0)) }

def span (start stop : Position) : List (String × Json) :=
  [("line", start.line), ("column", start.column), ("end_line", stop.line), ("end_column", stop.column)]

private def diagnostic (message : Message) : IO Json := do
  let severity := match message.severity with
    | .error => "error" | .warning => "warning" | .information => "info"
  let caption := if message.caption.isEmpty then "" else message.caption ++ ":\n"
  return .mkObj <| span message.pos (message.endPos.getD message.pos) ++
    [("severity", toJson severity), ("message", toJson (caption ++ (← message.data.toString)))]

def Elaborated.warnsOfSorry (file : Elaborated) : Bool :=
  file.messages.any (·.data.hasTag (· == `hasSorry))

/-- Each `sorry` that is written in the file, with the goal that it stands for. -/
def Elaborated.sorries (file : Elaborated) : IO (Array Json) := do
  let nodes := file.trees.flatMap <| InfoTree.foldInfo (init := #[]) fun scope info nodes =>
    let isSorry := [``Parser.Tactic.tacticSorry, ``Parser.Tactic.tacticAdmit, ``Parser.Term.sorry].contains
    if isSorry info.stx.getKind && info.stx.getHeadInfo matches .original .. then nodes.push (scope, info)
    else nodes
  let mut found : Array (String.Pos.Raw × Json) := #[]
  for (scope, info) in nodes do
    let some range := info.stx.getRange? | continue
    if found.any (·.1 == range.start) then continue
    let goal : Format ← match info with
      | .ofTacticInfo tactic => ContextInfo.ppGoals { scope with mctx := tactic.mctxBefore } (tactic.goalsBefore.take 1)
      | .ofTermInfo term => scope.runMetaM term.lctx do
        Meta.ppGoal (← Meta.mkFreshExprMVar term.expectedType?).mvarId!
      | _ => continue
    let place := span (file.fileMap.toPosition range.start) (file.fileMap.toPosition range.stop)
    found := found.push (range.start, .mkObj (("goal", toJson goal.pretty) :: place))
  return found.map (·.2)

def Elaborated.report (file : Elaborated) : IO (List (String × Json)) := do
  return [("diagnostics", .arr (← file.messages.mapM diagnostic)), ("blind", file.blind),
    ("warns_of_sorry", file.warnsOfSorry), ("stopped_early", file.stoppedEarly),
    ("unfinished", toJson (file.unfinished.map fun (why, place) => (why, place.line)))]

end Driver
