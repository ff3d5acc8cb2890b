import Driver.Recursion
/-!
Compiles a text's definitions anew, from what the kernel accepted. So the code means what the definitions mean,
whatever the text's own process compiled in their place, as with `implemented_by`.
-/
open Lean Meta
namespace Driver.Code

/-- The definitions that the code has mentioned so far. -/
abbrev M := ReaderT Replayed (StateRefT (Array Name) MetaM)

def nameOfCode (name : Name) : Name := .str name.eraseMacroScopes s!"_code{name.hash}"

/-- The compiler knows `casesOn` by its name, so the text's own has to be the real one. -/
private def isCases (side : Replayed) (v : DefinitionVal) : Bool :=
  lastPart v.name == `casesOn && match genuineCasesOn side.env v.name.getPrefix with
    | some (.defnDecl real) => real.levelParams == v.levelParams && real.type == v.type && real.value == v.value
    | _ => false

/-- A recursor that only tells the cases apart. One that really recurses stays, and the compiler refuses it. -/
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

/-- The term with the text's definitions replaced by their code, but in types and proofs. -/
private partial def translate (e : Expr) : M Expr := transform e fun part => do
  let side := ← read
  if (← isProof part) || (← isTypeFormer part) then return .done part
  let .const name levels := part.getAppFn | return .continue
  match side.find? name with
  | some (.recInfo recursor) =>
    if part.getAppNumArgs ≤ recursor.getMajorIdx then return .continue
    let some cases ← asCases recursor levels part.getAppArgs | return .continue
    return .visit cases
  | some (.opaqueInfo _) =>
    if side.owns name then throwError "{display name} is `partial` or `opaque`" else return .continue
  | some (.defnInfo v) =>
    if !side.owns name || isAuxRecursor (← getEnv) name then return .continue
    if lastPart name == `casesOn then throwError "{display name} is not the one that Lean makes"
    -- As a function it would evaluate all of its cases.
    if (constantsIn [v.value]).any (side.find? · matches some (.recInfo _)) then
      let body ← translate (v.value.instantiateLevelParams v.levelParams levels)
      return .done (body.beta (← part.getAppArgs.mapM translate))
    modify fun names => if names.contains name then names else names.push name
    return .done (mkAppN (.const (nameOfCode name) levels) (← part.getAppArgs.mapM translate))
  | _ => return .continue

private def codeOf (v : DefinitionVal) : M DefinitionVal := do
  let value ← translate (((← read).unfolded? v.name).getD v.value)
  return { v with name := nameOfCode v.name, value, safety := .unsafe, hints := .opaque }

private def compileAll (root : DefinitionVal) : M Environment := do
  let side := ← read
  for name in side.names do
    match side.find? name with
    | some (.defnInfo v) => if isCases side v then modifyEnv (markAuxRecursor · name)
    | some (.inductInfo v) => if v.all.head? == some name then compileTypes v.all.toArray
    | _ => pure ()
  let mut all := #[← codeOf root]
  while all.size < (← get).size do
    let some (.defnInfo v) := side.find? (← get)[all.size]! | unreachable!
    all := all.push (← codeOf v)
  let declaration := Declaration.mutualDefnDecl all.toList
  match kernelAdd (← getEnv) declaration false with
  | .ok env => setEnv env
  | .error cause => throwError cause
  compileDecl declaration
  getEnv

end Code

/-- An environment in which `Code.nameOfCode root.name` can be run, or why there is none. -/
def compileAnew (side : Replayed) (root : DefinitionVal) : IO (Except String Environment) := do
  try .ok <$> side.runMeta (((Code.compileAll root).run side).run' #[root.name])
  catch cause => return .error (toString cause)

/-- `native_decide` and `bv_decide` run some code, and then declare an axiom that it gives `true`. -/
def Replayed.claimOf? (side : Replayed) (name : Name) : Option DefinitionVal := do
  let .axiomInfo v ← side.find? name | none
  let (type, value, result) ← v.type.eq?
  guard (side.owns name && type.isConstOf ``Bool && result.isConstOf ``Bool.true)
  return { name, levelParams := v.levelParams, type, value, hints := .opaque, safety := .unsafe }

/-- None if the claim holds, and else why not. This runs code, so is never a judge's work. -/
def doubtAbout (side : Replayed) (claim : DefinitionVal) : IO (Option String) := do
  let result := (← compileAnew side claim).bind fun env =>
    unsafe env.evalConst Bool {} (Code.nameOfCode claim.name)
  return match result with
    | .ok true => none
    | .ok false => some "it evaluates to `false`"
    | .error cause => some cause

end Driver
