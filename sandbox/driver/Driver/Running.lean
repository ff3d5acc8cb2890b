import Driver.Judge
import Driver.Tests
/-! The tasks that run the code of declarations which a judge has replayed. Each gets a process of its own. -/
open Lean
namespace Driver

/-- Evaluates claims among declarations that a judge has replayed. Each that does not hold is a finding. -/
def evaluateClaims (imported : Imports) (request : Json) (frames : Array ByteArray) : JudgeM Audit := do
  let side ← replay imported.env (← declarationsIn frames[0]!) (check := false)
  let side ← side.withEquations imported ((← namesIn request "permitted").filter (!side.owns ·))
  let side ← side.withCompiledTypes
  let findings ← (← field (Array Nat) request "claims").filterMapM fun index => do
    let some claim := side.names[index]?.bind side.claimOf? | throw ⟨"axiom", .anonymous, "there is no such claim"⟩
    return (← doubtAbout side claim).map fun doubt =>
      (⟨"axiom", claim.name, s!"the claim of the axiom `{userName claim.name}` could not be established: {doubt}"⟩ : Finding)
  return { findings }

/-- `frames` holds the solution's declarations and the target's. Each test that does not pass is a finding. -/
def testSolution (imported : Imports) (request : Json) (frames : Array ByteArray) : JudgeM Audit := do
  let declarations ← declarationsIn frames[0]!
  let actual ← replay imported.env declarations (check := false)
  let (stated, expected) ← replayTarget imported frames[1]!
  let holes ← (← field (Array Hole) request "holes").mapM (nameAt stated ·.index)
  let policy ← Policy.read request actual
  let actual ← actual.withEquations imported ((← permittedIn { expected, actual, holes } policy) ++ policy.established)
  return { findings := ← runTests imported { expected, actual, holes } declarations request }

end Driver
