import Lean
/-!
Finding the first error of a text while Lean is still working on the rest.

For an editor, Lean reports the messages of each tactic as soon as they are final. It reports none from inside `first`,
`try` or `#guard_msgs`, which could take them back. Those reports are read here in their order in the text, and not
as they arrive, so the first error is the same on every run.
-/
open Lean Elab Language Language.Lean
namespace Driver

/-- The messages up to the first error. -/
structure FirstError where
  messages : Array Message
  /-- The kinds of syntax that Lean was in the middle of. -/
  within : List SyntaxNodeKind

private abbrev SearchM := StateT (Array Message) (Except FirstError)

private partial def search (tree : SnapshotTree) (within : List SyntaxNodeKind := []) : SearchM Unit := do
  for message in tree.element.diagnostics.msgLog.toArray do
    modify (·.push message)
    -- A tactic that has ended reports under its own syntax, but Lean is then no longer inside it.
    if message.severity == .error && !message.isSilent then throw { messages := ← get, within := within.tail }
  -- `cases` and `induction` list their own end, which has no messages, before their alternatives.
  let (ends, parts) := tree.children.partition fun child => child.stx?.any (·.isOfKind nullKind) && child.reportingRange matches .skip
  for child in parts ++ ends do
    search child.get ((child.stx?.map (·.getKind)).getD .anonymous :: within)

/-- How many macros or elaborators a kind of syntax has. It also counts those of namespaces that are not open, since `open … in` may have opened them. -/
private def definitionsOf (table : KeyedDeclsAttribute α) (env : Environment) (kind : SyntaxNodeKind) : Nat :=
  (table.ext.ext.getState env).scopedEntries.map.fold (init := (table.getEntries env kind).length) fun count _ entries =>
    count + (entries.filter (·.key == kind)).size

/-- When a tactic with several definitions fails, Lean tries the next one. It then takes back the errors of the first,
although it has already reported them to an editor. -/
private def hasFallback (env : Environment) (kind : SyntaxNodeKind) : Bool :=
  !(Parser.getParserCategory? env `command).any (·.kinds.contains kind) &&
    definitionsOf macroAttribute env kind + definitionsOf Tactic.tacticElabAttribute env kind > 1

private partial def withoutPrefixes (command : Syntax) : Syntax :=
  if command.isOfKind ``Parser.Command.in then withoutPrefixes command[2] else command

/-- Whether the command is a declaration. Mathlib's `lemma` has a syntax kind of its own. -/
private def isDeclaration (command : Syntax) : Bool :=
  [``Parser.Command.declaration, `lemma].contains (withoutPrefixes command).getKind

/-- Lean parses the command after a theorem without waiting for the proof. A sample that was cut off often fails there. -/
private def isBeforeSyntaxError (command : CommandParsedSnapshot) : Bool :=
  let own := withoutPrefixes command.stx
  (own.isOfKind `lemma || own[1].isOfKind ``Parser.Command.theorem) &&
    command.nextCmdSnap?.any (·.get.diagnostics.msgLog.hasErrors)

/-- A proof that Lean cannot read to its end shows first as unsolved goals, and only then as a syntax error. So the rest
of the text is still parsed, up to a command that could change how it is read. -/
private def laterSyntaxErrors (input : Parser.InputContext) (before : Command.State) (failed : CommandParsedSnapshot) :
    Array Message := Id.run do
  let scope := before.scopes.head!
  let context := { env := before.env, options := scope.opts, currNamespace := scope.currNamespace, openDecls := scope.openDecls }
  let mut (command, state, log) := (failed.stx, failed.parserState, failed.diagnostics.msgLog)
  let mut found := #[]
  while !Parser.isTerminalCommand command && (isDeclaration command || log.hasErrors) do
    (command, state, log) := Parser.parseCommand input context state {}
    found := found ++ log.toArray
  return found

/-- Lean's `all_goals`, which `<;>` uses too, reports an error only once it has tried every goal. Where that error
would be final, this gives it the goals one at a time, and ends at the first that fails. -/
private def allGoalsUpToError : Tactic.Tactic := fun stx => do
  let isReported := (← readThe Term.Context).tacSnap?.isSome
  Term.withoutTacticIncrementality true do
    unless isReported do return ← Tactic.evalAllGoals stx
    let mut left := #[]
    for goal in ← Tactic.getGoals do
      Tactic.setGoals [goal]
      Tactic.evalAllGoals stx
      left := left ++ (← Tactic.getGoals)
    Tactic.setGoals left.toList

def withEarlyErrors (env : Environment) : IO Environment := do
  addBuiltinIncrementalElab ``allGoalsUpToError
  let kind := ``Parser.Tactic.allGoals
  let entries := (Tactic.tacticElabAttribute.getEntries env kind).map fun entry =>
    if entry.isBuiltin then { entry with declName := ``allGoalsUpToError, value := allGoalsUpToError } else entry
  return Tactic.tacticElabAttribute.ext.modifyState env fun state => { state with table := state.table.insert kind entries }

inductive Search where
  | noError
  /-- The text fails, whatever the rest of it says. -/
  | decided (messages : Array Message)
  /-- Lean may take the first error back. -/
  | undecided
  deriving Inhabited

/-- Waits for Lean no longer than until the first error. The commands must be running with
`internal.cmdlineSnapshots` off. -/
partial def firstError (input : Parser.InputContext) (before : Command.State) (command : CommandParsedSnapshot)
    (earlier : Array Message := #[]) : Search :=
  let parsed := earlier ++ command.diagnostics.msgLog.toArray
  if command.diagnostics.msgLog.hasErrors then .decided (parsed ++ laterSyntaxErrors input before command)
  else match command.nextCmdSnap?.filter fun _ => isBeforeSyntaxError command with
  | some next => firstError input command.elabSnap.resultSnap.get.cmdState next.get parsed
  | none => match (search (toSnapshotTree command.elabSnap)).run parsed, command.nextCmdSnap? with
    | .ok _, none => .noError
    | .ok (_, messages), some next => firstError input command.elabSnap.resultSnap.get.cmdState next.get messages
    | .error error, _ =>
      if error.within.any (hasFallback before.env) then .undecided
      else .decided (error.messages ++ laterSyntaxErrors input before command)

end Driver
