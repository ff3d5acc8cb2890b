/-! Questions about one compiled module. `compiled.py` puts the imports before this text, and a call after it. -/
set_option maxHeartbeats 0
open Lean
namespace LeanrefModule

def constantsOf (moduleName : Name) : MetaM (Array ConstantInfo) := do
  let env ← getEnv
  let some index := env.getModuleIdx? moduleName | throwError "{moduleName} is not imported"
  return env.header.moduleData[index.toNat]!.constants

def inBody : ConstantInfo → Array Name
  | .thmInfo info => info.value.getUsedConstants
  | .defnInfo info => info.value.getUsedConstants
  | .opaqueInfo info => info.value.getUsedConstants
  | .inductInfo info => info.ctors.toArray
  | _ => #[]

def userName (name : Name) : String := toString ((privateToUserName? name).getD name)

def answer (rows : Array Json) : MetaM Unit := IO.println ("leanref-answer " ++ (Json.arr rows).compress)

/-- Each constant: where it is declared, and which others of the module it uses. -/
def list (moduleName : Name) : MetaM Unit := do
  let constants ← constantsOf moduleName
  let own := constants.foldl (fun (own : NameSet) info => own.insert info.name) {}
  let names (used : Array Name) := toJson ((used.filter own.contains).map toString)
  answer <| ← constants.mapM fun info => do
    let ranges ← findDeclarationRanges? info.name
    let body := inBody info
    return Json.mkObj [
      ("name", toJson (toString info.name)), ("user_name", toJson (userName info.name)),
      ("position", toJson (ranges.map fun found => (found.range.pos.line, found.range.pos.column))),
      ("is_theorem", toJson (info matches .thmInfo _)),
      ("is_assumed", toJson (info matches .axiomInfo _ || body.contains ``sorryAx)),
      ("in_type", names info.type.getUsedConstants), ("in_body", names body)]

/-- The statements of some theorems, each printed in three ways: the most readable first, the most exact last. -/
def print (moduleName : Name) (wanted : List String) : MetaM Unit := do
  let usual := [`pp.funBinderTypes, `pp.coercions.types, `pp.proofs, `pp.deepTerms]
  let styles := [usual, `pp.numericTypes :: `pp.analyze :: usual, [`pp.all]]
  let chosen := (← constantsOf moduleName).filter fun info => wanted.contains (toString info.name)
  answer <| ← chosen.mapM fun info => do
    let texts ← styles.mapM fun style =>
      withOptions (fun options => style.foldl (·.setBool · true) options) do
        -- A signature leaves an instance unnamed even where the rest of it spells out that name.
        if style == [`pp.all] then return s!"{info.name} : {(← Meta.ppExpr info.type).pretty 100}"
        return (← PrettyPrinter.ppSignature info.name).fmt.pretty 100
    return Json.mkObj [
      ("name", toJson (toString info.name)), ("universes", toJson (info.levelParams.map toString)),
      ("signatures", toJson texts)]

end LeanrefModule
