import Lean
/-!
Gives each declaration of a file in lean4export's format to Lean's kernel, in an environment that starts empty.
It exits with 0 if all are accepted, with 1 if one is not, and with 2 if it cannot read the file.
-/
open Lean

structure Seen where
  names : Array Name := #[.anonymous]
  levels : Array Level := #[.zero]
  terms : Array Expr := #[]

abbrev Read := ReaderT Seen (Except String)

def field (α) [FromJson α] (j : Json) (key : String) : Read α := j.getObjValAs? α key

def earlier (all : Seen → Array α) (index : Nat) : Read α := do
  let some one := (all (← read))[index]? | throw s!"nothing has the number {index} yet"
  return one

def name (j : Json) (key := "name") : Read Name := do earlier (·.names) (← field Nat j key)
def level (j : Json) (key : String) : Read Level := do earlier (·.levels) (← field Nat j key)
def term (j : Json) (key : String) : Read Expr := do earlier (·.terms) (← field Nat j key)
def levels (j : Json) (key : String) : Read (List Level) := do (← field (List Nat) j key).mapM (earlier (·.levels))

def signature (j : Json) : Read ConstantVal := do
  let levelParams ← (← field (List Nat) j "levelParams").mapM (earlier (·.names))
  return { name := ← name j, levelParams, type := ← term j "type" }

def blockOf (j : Json) : Read Declaration := do
  let (types, ctors) := (← field (List Json) j "types", ← (← field (List Json) j "ctors").mapM signature)
  let members ← types.mapM fun type => do
    let own ← (← field (List Nat) type "ctors").mapM (earlier (·.names))
    let ctors := ctors.filterMap fun c => if own.contains c.name then some ⟨c.name, c.type⟩ else none
    return { name := ← name type, type := ← term type "type", ctors : InductiveType }
  return .inductDecl (← signature types.head!).levelParams (← field Nat types.head! "numParams") members false

def hintsOf (j : Json) : ReducibilityHints :=
  if let .ok height := j.getObjValAs? Nat "regular" then .regular height.toUInt32
  else if j == "abbrev" then .abbrev else .opaque

inductive Line | name (n : Name) | level (l : Level) | term (e : Expr) | declaration (d : Declaration) | nothing

def lineOf (line : Json) : Read Line := do
  let keys := (← line.getObj?).foldl (fun all key _ => key :: all) []
  let some kind := keys.find? (!["in", "il", "ie"].contains ·) | throw "a line says nothing"
  let j ← line.getObjVal? kind
  match kind with
  | "meta" => return .nothing
  | "str" => return .name (.str (← name j "pre") (← field String j "str"))
  | "num" => return .name (.num (← name j "pre") (← field Nat j "i"))
  | "succ" => return .level (.succ (← level line kind))
  | "param" => return .level (.param (← name line kind))
  | "max" | "imax" =>
    let [a, b] ← levels line kind | throw "a maximum is of two levels"
    return .level (if kind == "max" then .max a b else .imax a b)
  | "bvar" => return .term (.bvar (← field Nat line kind))
  | "sort" => return .term (.sort (← level line kind))
  | "const" => return .term (.const (← name j) (← levels j "us"))
  | "app" => return .term (.app (← term j "fn") (← term j "arg"))
  | "lam" => return .term (.lam (← name j) (← term j "type") (← term j "body") .default)
  | "forallE" => return .term (.forallE (← name j) (← term j "type") (← term j "body") .default)
  | "letE" => return .term (.letE (← name j) (← term j "type") (← term j "value") (← term j "body") false)
  | "proj" => return .term (.proj (← name j "typeName") (← field Nat j "idx") (← term j "struct"))
  | "natVal" => return .term (.lit (.natVal (← field String line kind).toNat!))
  | "strVal" => return .term (.lit (.strVal (← field String line kind)))
  | "axiom" => return .declaration (.axiomDecl { ← signature j with isUnsafe := false })
  | "thm" => return .declaration (.thmDecl { ← signature j with value := ← term j "value" })
  | "opaque" => return .declaration (.opaqueDecl { ← signature j with value := ← term j "value", isUnsafe := false })
  | "def" =>
    return .declaration (.defnDecl { ← signature j with value := ← term j "value", hints := hintsOf (j.getObjValD "hints"), safety := .safe })
  | "inductive" => return .declaration (← blockOf j)
  | "quot" => return if j.getObjValD "kind" == "type" then .declaration .quotDecl else .nothing
  | _ => throw s!"{kind} is no kind of line"

def main (arguments : List String) : IO UInt32 := do
  let mut env := (← mkEmptyEnvironment).toKernelEnv
  let mut seen : Seen := {}
  for text in ← IO.FS.lines arguments.getLast! do
    match Json.parse text >>= (lineOf · seen) with
    | .error cause => IO.println cause; return 2
    | .ok (.name n) => seen := { seen with names := seen.names.push n }
    | .ok (.level l) => seen := { seen with levels := seen.levels.push l }
    | .ok (.term e) => seen := { seen with terms := seen.terms.push e }
    | .ok .nothing => pure ()
    | .ok (.declaration one) =>
      let .ok next := env.addDecl {} one | IO.println s!"the kernel refuses {one.getNames}"; return 1
      env := next
  return 0
