import Driver.Axioms
import Driver.Replay
import Driver.Requests
/-! Do these declarations rest on permitted axioms alone? -/
open Lean
namespace Driver

structure Audit where
  axioms : Array Name := #[]
  findings : Array Finding := #[]
  /-- The declarations that the verdict rests on, as indices into `Replayed.names`. A second kernel is given these. -/
  roots : Array Nat := #[]
  /-- Further fields of the judge's reply. `Reply` in `replies.py` lists them. -/
  more : List (String × Json) := []
  frames : Array ByteArray := #[]

def Audit.fields (audit : Audit) : List (String × Json) :=
  [("axioms", toJson audit.axioms), ("findings", toJson audit.findings), ("roots", toJson audit.roots)] ++ audit.more

def Replayed.placesOf (side : Replayed) (names : Array Name) : Array Nat :=
  let wanted := names.foldl NameSet.insert {}
  (Array.range side.names.size).filter (wanted.contains side.names[·]!)

def audit (imports : Imports) (side : Replayed) (roots : Array Name) (isPermitted : Name → Bool) : BaseIO Audit := do
  let walks ← imports.axiomsOfEach side.env roots
  let mut findings := #[]
  for root in roots, axioms in walks do
    let refused := axioms.filter fun name => name != ``sorryAx && !isPermitted name
    if axioms.contains ``sorryAx then
      findings := findings.push ⟨"sorry", root, s!"{display root} rests on `sorry`"⟩
    unless refused.isEmpty do
      let names := ", ".intercalate ((refused.qsort Name.lt).toList.map (s!"`{·}`"))
      findings := findings.push ⟨"axiom", root, s!"{display root} rests on axioms that are not permitted: {names}"⟩
  return { axioms := (walks.foldl (fun (all : NameSet) some => some.foldl NameSet.insert all) {}).toArray, findings }

end Driver
