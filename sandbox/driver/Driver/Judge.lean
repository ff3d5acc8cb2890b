import Driver.Audit
import Driver.Compare
import Driver.Decode
/-! The judge. Its process has run none of the code that it judges, and knows it only as data. -/
open Lean
namespace Driver

abbrev JudgeM := ExceptT Finding IO

/-- A declaration of a target that a submission has to supply. -/
structure Hole where
  /-- Where it is among the target's declarations. -/
  index : Nat
  /-- If so, any declaration with its statement fills it. -/
  anyName : Bool
  /-- If so, an example may lack hypotheses: it takes a `variable` only if its proof uses it. -/
  hasVariables : Bool
  deriving ToJson, FromJson

private def nameAt (declarations : Array Declaration) (index : Nat) : IO Name := do
  let some name := declarations[index]?.bind (namesOf · |>.head?) | throw (.userError "no such declaration")
  return name

private def typeOf (side : Replayed) (name : Name) : Expr := (side.find? name).elim default (·.type)

/-- `statement` without any `count` of its leading hypotheses that the rest does not mention. Each implies it. -/
private def withoutHypotheses (statement : Expr) (count : Nat) : List Expr :=
  match count, statement with
  | 0, _ => [statement]
  | count + 1, .forallE name type body info =>
    let dropped := if body.hasLooseBVar 0 then [] else (withoutHypotheses body count).map (·.lowerLooseBVars 1 1)
    (dropped ++ (withoutHypotheses body (count + 1)).map (Expr.forallE name type · info)).take 256
  | _, _ => []

private def leadingForalls : Expr → Nat
  | .forallE _ _ body _ => leadingForalls body + 1
  | .mdata _ inner => leadingForalls inner
  | _ => 0

private def fillByName (context : Compare.Context) (name : Name) : JudgeM Name := do
  unless context.actual.owns name do
    if context.actual.unsafeNames.contains name then throw (unsafeFinding name)
    throw ⟨"missing-target", .anonymous, s!"the solution does not declare {display name}"⟩
  let isTheorem (side : Replayed) := side.find? name matches some (.thmInfo _)
  if isTheorem context.expected != isTheorem context.actual then
    let kind := if isTheorem context.expected then "a theorem" else "a definition"
    throw ⟨"statement-mismatch", name, s!"{display name} must be {kind}, as in the target"⟩
  if let .error culprit ← Compare.run context (Compare.constants name name) then
    let isStatement := culprit.all (·.1 == name && isTheorem context.expected)
    let message ← Compare.explain context ("target", "solution") name name (if isStatement then none else culprit)
    throw ⟨"statement-mismatch", name, message⟩
  return name

private def fillByStatement (context : Compare.Context) (hole : Hole) (name : Name) (isClean : Name → Bool) :
    JudgeM Name := do
  let wanted := typeOf context.expected name
  let isProof ← (context.expected.runMeta (Meta.isProp wanted) : IO Bool)
  let candidates := context.actual.names.reverse.filter fun candidate =>
    match context.actual.find? candidate with
    | some (.thmInfo _) => isExample candidate || !(userName candidate).isInternalDetail
    | some (.defnInfo _) => isExample candidate || !isProof
    | _ => false
  -- Beside a public theorem or an example, a private one is a helper and not the answer.
  let offered := candidates.filter fun candidate => !isPrivateName candidate || isPrivateName name
  let candidates := if offered.isEmpty then candidates else offered
  let mut matching := #[]
  let mut nearest := none
  for candidate in candidates do
    let given := typeOf context.actual candidate
    let fewer := if hole.hasVariables && isExample candidate then leadingForalls wanted - leadingForalls given else 0
    for statement in if fewer ≤ 8 then withoutHypotheses wanted fewer else [] do
      match ← Compare.run context (Compare.statements statement given) with
      | .ok () => if isClean candidate then return candidate else matching := matching.push candidate
      | .error culprit =>
        -- A lemma that came with the task is no attempt at it.
        if nearest.isNone && (isExample candidate || !context.expected.owns candidate) then
          nearest := some (candidate, culprit)
  if let some candidate := matching[0]? then return candidate
  let some (candidate, culprit) := nearest
    | throw ⟨"missing-target", .anonymous, "the solution has no example or theorem for the target"⟩
  throw ⟨"statement-mismatch", candidate, ← Compare.explain context ("target", "solution") name candidate culprit⟩

/-- A submission against a target's holes. -/
private def grade (imported : Imports) (actual : Replayed) (permitted : Array Name) (holes : Array Hole)
    (target : ByteArray) : JudgeM Audit := do
  let declarations ← (IO.ofExcept (decode target) : IO (Array Declaration))
  let expected ← replay imported.env declarations (check := false)
  let context : Compare.Context := { expected, actual, mayRename := false, holes := true }
  -- A name on the list means the axiom of the imports or of the target, not the submission's idea of it.
  let permitted ← permitted.filterM fun name =>
    return !actual.owns name || (← Compare.run context (Compare.constants name name)).isOk
  let walk (roots : Array Name) := audit actual imported.axioms roots permitted.contains
  let filled ← holes.mapM fun hole => do
    let name ← nameAt declarations hole.index
    if hole.anyName then fillByStatement context hole name (walk #[·] |>.findings.isEmpty) else fillByName context name
  return walk filled

/-- A reference against the theorem in its compiled source module, which a trusted process built. -/
private def compareWithSource (imported : Imports) (actual : Replayed) (reference declaration : Name)
    (parts : Array ByteArray) : JudgeM Unit := do
  let mut paths : Array System.FilePath := #[]
  for part in parts do
    let path : System.FilePath := s!"/tmp/source.{paths.size}"
    IO.FS.writeBinFile path part
    paths := paths.push path
  let data ← readModule paths
  let differs (message : String) : Finding := ⟨"statement-mismatch", reference, message⟩
  for entry in data.imports do
    if (imported.env.getModuleIdx? entry.module).isNone then
      throw (differs s!"the source imports {entry.module}, and the reference does not")
  let own := data.constants.foldl (fun own info => own.insert info.name info) ({} : Table Name ConstantInfo)
  let some source := lookup own declaration <|> data.constants.find? (userName ·.name == declaration)
    | throw ⟨"missing-target", reference, s!"the compiled source has no declaration `{declaration}`"⟩
  let statement := Declaration.axiomDecl { source.toConstantVal with isUnsafe := false }
  let expected ← replay imported.env ((declarationsOf (lookup own) (constantsIn [source.type])).push statement) false
  let context : Compare.Context := { expected, actual, mayRename := true, holes := false }
  if let .error culprit ← Compare.run context (Compare.statements source.type (typeOf actual reference)) then
    throw (differs (← Compare.explain context ("source", "reference") source.name reference culprit))

/-- Every declaration, where there is no target to say which matter. A trusted file may have unsafe code,
as long as no example is; and it may declare a permitted axiom itself. -/
def auditAll (imported : Imports) (side : Replayed) (permitted : Array Name) (trusted : Bool) : Audit :=
  let result := audit side imported.axioms side.names fun name => permitted.contains name && (trusted || !side.owns name)
  let refused := side.unsafeNames.filter fun name => !trusted || isExample name
  { result with findings := refused.map unsafeFinding ++ result.findings }

/-- `frames` holds the declarations, then a target's declarations or the parts of a source module. -/
def judge (imported : Imports) (request : Json) (frames : Array ByteArray) : JudgeM Audit := do
  let permitted ← namesIn request "permitted"
  let declarations ← match decode frames[0]! with
    | .ok declarations => pure declarations
    | .error cause => throw ⟨"kernel", .anonymous, s!"the declarations are malformed: {cause}"⟩
  let actual ← replay imported.env declarations
  if let some holes ← field (Option (Array Hole)) request "holes" then
    return ← grade imported actual permitted holes frames[1]!
  let trusted ← field Bool request "trusted"
  let result := auditAll imported actual permitted trusted
  if let some (index, parts) ← field (Option (Nat × Array String)) request "source" then
    try compareWithSource imported actual (← nameAt declarations index) (nameOfParts parts) (frames.extract 1 frames.size)
    catch finding => return { result with findings := result.findings.push finding }
  return result

end Driver
