import Lean
/-!
Writes the built files of a library as large as Mathlib, for `full_size.py`: `lean --run Wide.lean FOLDER COUNT`.
Compiling that many sources would take hours, so the declarations are made directly.
-/
open Lean Meta

def theoremsPerModule := 70

/-- `f (a + k) * b = (a + k) * b`, where `f` is the identity. A long literal gives the proof a real one's size. -/
def addTheorem (f : Name) (k : Nat) : MetaM Unit := do
  let name := f.appendAfter s!"_eq_{k}"
  withLocalDeclD `a Nat.mkType fun a => withLocalDeclD `b Nat.mkType fun b => do
    let sum := mkNatAdd a (mkNatLit k)
    let type := mkNatEq (mkNatMul (mkApp (.const f []) sum) b) (mkNatMul sum b)
    let bulk := mkStrLit ("".pushn 'x' 9000 ++ toString name)
    let proof := Expr.letE `bulk (.const ``String []) bulk (mkApp2 (.const ``Eq.refl [1]) Nat.mkType (mkNatMul sum b)) true
    addDecl <| .thmDecl { name, levelParams := [], type := ← mkForallFVars #[a, b] type, value := ← mkLambdaFVars #[a, b] proof }
  if k % 6 == 0 then addSimpTheorem simpExtension name true false .global 1000

def fill (module : Name) : MetaM Unit := do
  let f := module ++ `f
  let type := Expr.forallE `n Nat.mkType Nat.mkType .default
  addDecl (forceExpose := true) <| .defnDecl
    { name := f, levelParams := [], type, value := .lam `n Nat.mkType (.bvar 0) .default, hints := .regular 1, safety := .safe }
  for k in [1:theoremsPerModule] do addTheorem f k

unsafe def main (arguments : List String) : IO Unit := do
  let [folder, count] := arguments | throw (.userError "give a folder and a number of modules")
  initSearchPath (← findSysroot)
  enableInitializersExecution
  let base ← importModules #[{ module := `Init }, { module := `Init, isMeta := true }] {} (loadExts := true) (level := .exported)
  let options := debug.skipKernelTC.set {} true
  for index in [0:count.toNat!] do
    let module := Name.str `Wide s!"M{index}"
    let (_, state, _) ← (fill module).toIO { fileName := "", fileMap := default, options, maxHeartbeats := 0 } { env := base.setMainModule module }
    writeModule state.env s!"{folder}/M{index}.olean"
