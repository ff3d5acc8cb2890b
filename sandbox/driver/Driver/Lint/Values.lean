import Driver.Lint.Budget
/-! Which values are tried for a variable? The smallest come first. -/
open Lean Meta
namespace Driver.Lint

def mostValues := 128

def distinct [BEq α] (all : Array α) : Array α :=
  all.foldl (fun kept one => if kept.contains one then kept else kept.push one) #[]

/-- The values to try for a type with numerals. The statement's own numbers and their neighbours come early, since bounds are often off by one. -/
private def numbersOf (type : Expr) : SearchM (Array Expr) := do
  let numeral (n : Nat) := attempt (mkNumeral type n)
  let near := (← read).numbers.foldl (fun all n => all ++ #[n, n + 1, n - 1]) #[]
  let naturals ← ((distinct (#[0, 1, 2, 3] ++ near ++ Array.range mostValues)).extract 0 mostValues).filterMapM (numeral ·)
  let negative (e : Expr) := attempt (mkAppM ``Neg.neg #[e])
  let mut positives := naturals
  if (← attempt (mkAppM ``OfScientific #[type] >>= (synthInstance ·))).isSome && naturals.size > 2 then
    let half ← attempt (mkAppM ``HDiv.hDiv #[naturals[1]!, naturals[2]!])
    positives := naturals.extract 0 3 ++ half.toArray ++ naturals.extract 3 mostValues
  if (← negative positives[0]!).isNone then return positives
  let signed := (positives.extract 1 (mostValues / 2)).foldlM (init := positives.extract 0 1)
  signed fun all one => return all.push one ++ (← negative one).toArray

private def smallestFirst (weighed : Array (Nat × Expr)) : Array (Nat × Expr) :=
  (weighed.insertionSort (·.1 < ·.1)).extract 0 mostValues

mutual
/-- The constructor applied to values of its remaining fields, each weighed by how far down their lists those are. -/
private partial def withFields (depth weight : Nat) (built : Expr) : SearchM (Array (Nat × Expr)) := do
  let .forallE _ field _ _ ← whnf (← inferType built) | return #[(weight, built)]
  unless ← spend 1 do return #[]
  if ← isProp field then
    let some (true, proof) ← byKernel field true | return #[]
    return ← withFields depth weight (.app built proof)
  let mut all := #[]
  for value in ← valuesOf field depth, place in [0:12 - weight] do
    all := all ++ (← withFields depth (weight + place) (.app built value))
  return all

private partial def enumerate (type : Expr) (depth : Nat) : SearchM (Array Expr) := do
  match ← whnf type with
  | .sort level => return if level.normalize.isZero then #[mkConst ``True, mkConst ``False] else #[``Nat, ``Int, ``Bool, ``Unit].map mkConst
  | .forallE name domain result _ =>
    if result.hasLooseBVars then return #[]
    let constants := ((← valuesOf result depth).extract 0 3).map (.lam name domain · .default)
    return if domain == result then #[.lam `x domain (.bvar 0) .default] ++ constants else constants
  | .const ``Char _ => return #['a', 'b', 'A', ' ', '0'].map toExpr
  | .const ``String _ => return #["", "a", "b", "ab", "A", "aa", "a b", "0", "aba"].map toExpr
  | reduced =>
    if reduced.isAppOfArity ``Array 1 then
      let lists ← valuesOf (← mkAppM ``List #[reduced.appArg!]) (depth + 1)
      return ← lists.mapM fun list => mkAppM ``List.toArray #[list]
    if !reduced.isAppOf ``Prod && (← attempt (mkNumeral type 2)).isSome then return ← numbersOf type
    let .const name levels := reduced.getAppFn | return #[]
    let .inductInfo info ← getConstInfo name | return #[]
    if depth == 0 || info.numIndices > 0 then return #[]
    let built ← info.ctors.mapM fun ctor => withFields (depth - 1) 0 (mkAppN (.const ctor levels) reduced.getAppArgs)
    return (smallestFirst (built.foldl (· ++ ·) #[])).map (·.2)

/-- `depth` bounds how deeply constructors are nested. -/
partial def valuesOf (type : Expr) (depth := 5) : SearchM (Array Expr) := do
  if let some known := lookup (← get).values (type, depth) then return known
  let found ← enumerate type depth
  modify fun spent => { spent with values := spent.values.insert (type, depth) found }
  return found
end

/-- The value that a hint gives the variable, if it is one of that type. -/
def hinted (name : Name) (type : Expr) : SearchM (Option Expr) := do
  let some (_, text) := (← read).hints.find? (·.1 == toString name.eraseMacroScopes) | return none
  let .ok term := Parser.runParserCategory (← getEnv) `term text | return none
  attempt <| Elab.Term.TermElabM.run' (ctx := { errToSorry := false }) do
    let value ← instantiateMVars (← Elab.Term.withSynthesize (Elab.Term.elabTermEnsuringType term type))
    if value.hasMVar then failure else return value

end Driver.Lint
