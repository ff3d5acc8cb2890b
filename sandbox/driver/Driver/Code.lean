import Driver.Recursion
/-!
Compiles a text's definitions anew, from what the kernel accepted. So the code means what the definitions mean,
whatever the text's own process compiled in their place, as with `implemented_by`.
-/
open Lean Meta
namespace Driver.Code

structure Context where
  side : Replayed
  root : Name
  /-- Whether `partial` and `opaque` definitions may run. No proof may rest on what they give. -/
  runsOpaque : Bool

/-- The state holds the definitions that the code has mentioned so far. -/
abbrev M := ReaderT Context (StateRefT (Array Name) MetaM)

/-- Each root has its own copy of all its code, so that several can be compiled in one environment. -/
def nameOfCode (root name : Name) : Name := .str name.eraseMacroScopes s!"_code{mixHash root.hash name.hash}"

/-- The compiler knows `casesOn` by its name, so the text's own has to be the real one. -/
private def isCases (side : Replayed) (v : DefinitionVal) : Bool :=
  lastPart v.name == `casesOn && match genuineCasesOn side.env v.name.getPrefix with
    | some (.defnDecl real) => real.levelParams == v.levelParams && real.type == v.type && real.value == v.value
    | _ => false

/-- Rewrites an application of a recursor to `casesOn`, if it only tells the cases apart. One that really recurses is
left as it is, and the compiler then refuses it. -/
private def asCases (recursor : RecursorVal) (levels : List Level) (arguments : Array Expr) : MetaM (Option Expr) := do
  let (type, major) := (recursor.name.getPrefix, arguments[recursor.getMajorIdx]!)
  if lastPart recursor.name != `rec || (← isProof major) then return none
  let .const _ typeLevels := (← whnf (← inferType major)).getAppFn | return none
  let parameters := arguments.extract 0 recursor.numParams
  let minors ← recursor.rules.mapM fun rule => do
    forallBoundedTelescope (← inferType (mkAppN (.const rule.ctor typeLevels) parameters)) rule.nfields fun fields _ => do
      let rule := rule.rhs.instantiateLevelParams recursor.levelParams levels
      mkLambdaFVars fields (rule.beta (arguments.extract 0 recursor.getFirstIndexIdx ++ fields)).headBeta
  if (constantsIn minors).contains recursor.name then return none
  let motive := arguments[recursor.numParams + (recursor.all.takeWhile (· != type)).length]!
  let (first, rest) := (recursor.getFirstIndexIdx, recursor.getMajorIdx + 1)
  return mkAppN (.const (.str type "casesOn") levels) <|
    parameters.push motive ++ arguments.extract first rest ++ minors.toArray ++ arguments.extract rest arguments.size

/-- The term with the text's definitions replaced by their code, except in types and proofs. -/
private partial def translate (e : Expr) : M Expr := transform e fun part => do
  let { side, root, runsOpaque } ← read
  if (← isProof part) || (← isTypeFormer part) then return .done part
  let .const name levels := part.getAppFn | return .continue
  let call : M TransformStep := do
    modify fun names => if names.contains name then names else names.push name
    return .done (mkAppN (.const (nameOfCode root name) levels) (← part.getAppArgs.mapM translate))
  match side.find? name with
  | some (.recInfo recursor) =>
    if part.getAppNumArgs ≤ recursor.getMajorIdx then return .continue
    let some cases ← asCases recursor levels part.getAppArgs | return .continue
    return .visit cases
  | some (.opaqueInfo _) =>
    if !side.owns name then return .continue
    if runsOpaque then call else throwError "{display name} is `partial` or `opaque`"
  | some (.defnInfo v) =>
    if !side.owns name || isAuxRecursor (← getEnv) name then return .continue
    if lastPart name == `casesOn then throwError "{display name} is not the one that Lean makes"
    -- A definition that uses a recursor is inlined, since a call to it would evaluate all of its cases first.
    if (constantsIn [v.value]).any (side.find? · matches some (.recInfo _)) then
      let body ← translate (v.value.instantiateLevelParams v.levelParams levels)
      return .done (body.beta (← part.getAppArgs.mapM translate))
    call
  | _ => return .continue

private def codeOf (v : ConstantVal) (value : Expr) : M DefinitionVal := do
  let { side, root, .. } ← read
  let value ← translate ((side.partialBody? v.name <|> side.unfolded? v.name).getD value)
  return { v with name := nameOfCode root v.name, value, safety := .unsafe, hints := .opaque }

/-- Adds the definitions to the environment, unchecked, and compiles them. -/
def addAndCompile (all : List DefinitionVal) : CoreM Unit := do
  let declaration := Declaration.mutualDefnDecl all
  match kernelAdd (← getEnv) declaration false with
  | .ok env => setEnv env
  | .error cause => throwError cause
  compileDecl declaration

private def compileAll (root : DefinitionVal) : M Environment := do
  let side := (← read).side
  let mut all := #[← codeOf root.toConstantVal root.value]
  while all.size < (← get).size do
    let some info := side.find? (← get)[all.size]! | unreachable!
    all := all.push (← codeOf info.toConstantVal (bodyOf info).get!)
  addAndCompile all.toList
  getEnv

end Code

/-- Tells the compiler of the text's own types. Do this once, before `compileAnew`. -/
def Replayed.withCompiledTypes (side : Replayed) : IO Replayed := side.runMeta do
  for name in side.names do
    match side.find? name with
    | some (.defnInfo v) => if Code.isCases side v then modifyEnv (markAuxRecursor · name)
    | some (.inductInfo v) => if v.all.head? == some name then compileTypes v.all.toArray
    | _ => pure ()
  return { side with env := ← getEnv }

/-- An environment in which `Code.nameOfCode root.name root.name` can be run, or why there is none. -/
def compileAnew (side : Replayed) (root : DefinitionVal) (runsOpaque := false) : IO (Except String Environment) := do
  try .ok <$> side.runMeta (((Code.compileAll root).run { side, root := root.name, runsOpaque }).run' #[root.name])
  catch cause => return .error (toString cause)

/-- `native_decide` and `bv_decide` run some code, and then declare an axiom that it gives `true`. -/
def Replayed.claimOf? (side : Replayed) (name : Name) : Option DefinitionVal := do
  let .axiomInfo v ← side.find? name | none
  let (type, value, result) ← v.type.eq?
  guard (side.owns name && type.isConstOf ``Bool && result.isConstOf ``Bool.true)
  return { name, levelParams := v.levelParams, type, value, hints := .opaque, safety := .unsafe }

/-- Why the claim does not hold, or none if it does. This runs the submission's code, so a judge's process must never call it. -/
def doubtAbout (side : Replayed) (claim : DefinitionVal) : IO (Option String) := do
  let result := (← compileAnew side claim).bind fun env =>
    unsafe env.evalConst Bool {} (Code.nameOfCode claim.name claim.name)
  return match result with
    | .ok true => none
    | .ok false => some "it evaluates to `false`"
    | .error cause => some cause

end Driver
