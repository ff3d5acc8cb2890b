import Driver.Grade
/-!
The judge, which decides whether a text's declarations are sound and fill the target's holes. Start at `judge`.
Its process has run none of the code that it judges, and knows the declarations only as data.
-/
open Lean
namespace Driver

/-- Reads a built module from the contents of its files. This is safe only because a trusted process built it. -/
def readSource (parts : Array ByteArray) : IO ModuleData := do
  let mut paths : Array System.FilePath := #[]
  for part in parts do
    let path : System.FilePath := s!"/tmp/source.{paths.size}"
    IO.FS.writeBinFile path part
    paths := paths.push path
  readModule paths

/-- The statement of a module's declaration, with what it needs of that module; and its full name. -/
def sourceStatement (imported : Imports) (data : ModuleData) (declaration blamed : Name) : JudgeM (Replayed × Name) := do
  let own := data.constants.foldl (fun own info => own.insert info.name info) ({} : Table Name ConstantInfo)
  let some source := lookup own declaration <|> data.constants.find? (userName ·.name == declaration)
    | throw ⟨"missing-target", blamed, s!"the compiled source has no declaration `{declaration}`"⟩
  let statement := Declaration.axiomDecl { source.toConstantVal with isUnsafe := false }
  return (← replay imported.env ((declarationsOf (lookup own) (constantsIn [source.type])).push statement) false, source.name)

/-- Compares a reference's statement with the theorem in its compiled source module. -/
private def compareWithSource (imported : Imports) (actual : Replayed) (reference declaration : Name)
    (parts : Array ByteArray) : JudgeM Unit := do
  let data ← readSource parts
  let differs (message : String) : Finding := ⟨"statement-mismatch", reference, message⟩
  for entry in data.imports do
    if (imported.env.getModuleIdx? entry.module).isNone then
      throw (differs s!"the source imports {entry.module}, and the reference does not")
  let (expected, source) ← sourceStatement imported data declaration reference
  let context : Compare.Context := { expected, actual, mayRename := true }
  if let .error culprit ← Compare.run context (Compare.statements (expected.typeOf source) (actual.typeOf reference)) then
    throw (differs (← explain context ("source", "reference") source reference culprit))

/-- Audits every declaration, for a text that has no target to say which ones matter. A trusted file may have unsafe
code outside its examples, and may declare a permitted axiom itself. -/
def auditAll (imported : Imports) (side : Replayed) (policy : Policy) (trusted : Bool) : BaseIO Audit := do
  let result ← audit imported side side.names fun name =>
    policy.established.contains name || (policy.permitted.contains name && (trusted || !side.owns name))
  let refused := side.unsafeNames.filter fun name => !trusted || isExample name
  return { result with findings := refused.map unsafeFinding ++ result.findings, roots := Array.range side.names.size }

def declarationsIn (data : ByteArray) : JudgeM (Array Declaration) :=
  match decode data with
  | .ok declarations => pure declarations
  | .error cause => throw ⟨"kernel", .anonymous, s!"the declarations are malformed: {cause}"⟩

/-- The first frame holds the text's declarations. The others hold either the target, for `grade`, or the built files
of a reference's source module. -/
def judge (imported : Imports) (request : Json) (frames : Array ByteArray) : JudgeM Audit := do
  let declarations ← declarationsIn frames[0]!
  let actual ← replay imported.env declarations
  let (policy, rest) := (← Policy.read request actual, frames.extract 1 frames.size)
  if let some holes ← field (Option (Array Hole)) request "holes" then
    return (← grade imported actual policy holes rest).withClaims actual policy
  let result := (← auditAll imported actual policy (← field Bool request "trusted")).withClaims actual policy
  if let some (index, parts) ← field (Option (Nat × Array String)) request "source" then
    try compareWithSource imported actual (← nameAt declarations index) (nameOfParts parts) rest
    catch finding => return { result with findings := result.findings.push finding }
  return result

end Driver
