import Driver.Versions
/-!
Declarations as plain bytes. `Decode` reads them back.

The data is a list of records, each a tag and numbers in base 128. A record defines the next name,
level or term, referring to earlier ones by their index, or else is a declaration.
-/
open Lean
namespace Driver.Encode

structure State where
  bytes : ByteArray := .empty
  names : Table Name Nat := ({} : Table Name Nat).insert .anonymous 0
  levels : Table Level Nat := ({} : Table Level Nat).insert .zero 0
  terms : Table ExprStructEq Nat := {}

abbrev M := EStateM String State

private partial def pushNumber (bytes : ByteArray) (n : Nat) : ByteArray :=
  if n < 128 then bytes.push n.toUInt8 else pushNumber (bytes.push ((n % 128).toUInt8 + 128)) (n / 128)

private def emit (numbers : List Nat) : M Unit :=
  modify fun s => { s with bytes := numbers.foldl pushNumber s.bytes }

private def emitText (numbers : List Nat) (text : String) : M Unit := do
  emit (numbers ++ [text.utf8ByteSize])
  modify fun s => { s with bytes := s.bytes ++ text.toUTF8 }

private def counted (numbers : List Nat) : List Nat := numbers.length :: numbers

private def name (n : Name) : M Nat := do
  if let some index := lookup (← get).names n then return index
  match n with
  | .anonymous => pure ()
  | .str parent part => emitText [0, ← name parent] part
  | .num parent part => emit [1, ← name parent, part]
  modifyGet fun s => (s.names.size, { s with names := s.names.insert n s.names.size })

private def level (l : Level) : M Nat := do
  if let some index := lookup (← get).levels l then return index
  match l with
  | .succ a => emit [2, ← level a]
  | .max a b => emit [3, ← level a, ← level b]
  | .imax a b => emit [4, ← level a, ← level b]
  | .param n => emit [5, ← name n]
  | .zero | .mvar _ => throw "a declaration has a universe metavariable"
  modifyGet fun s => (s.levels.size, { s with levels := s.levels.insert l s.levels.size })

private partial def term (e : Expr) : M Nat := do
  if let .mdata _ inner := e then return ← term inner
  if let some index := lookup (← get).terms ⟨e⟩ then return index
  match e with
  | .bvar index => emit [6, index]
  | .sort l => emit [7, ← level l]
  | .const n levels => emit (8 :: (← name n) :: counted (← levels.mapM level))
  | .app f a => emit [9, ← term f, ← term a]
  | .lam n type body info => emit [10, ← name n, ← term type, ← term body, info.toUInt64.toNat]
  | .forallE n type body info => emit [11, ← name n, ← term type, ← term body, info.toUInt64.toNat]
  | .letE n type value body nondep => emit [12, ← name n, ← term type, ← term value, ← term body, nondep.toNat]
  | .lit (.natVal n) => emitText [13] n.repr
  | .lit (.strVal text) => emitText [14] text
  | .proj n index inner => emit [15, ← name n, index, ← term inner]
  | .fvar _ | .mvar _ | .mdata .. => throw "a declaration has a free variable or a metavariable"
  modifyGet fun s => (s.terms.size, { s with terms := s.terms.insert ⟨e⟩ s.terms.size })

private def signature (v : ConstantVal) : M (List Nat) :=
  return (← name v.name) :: counted (← v.levelParams.mapM name) ++ [← term v.type]

private def declaration : Declaration → M Unit
  | .axiomDecl v => do emit (16 :: (← signature v.toConstantVal) ++ [v.isUnsafe.toNat])
  | .defnDecl v => do
    let hints := match v.hints with | .opaque => 0 | .abbrev => 1 | .regular height => height.toNat + 2
    emit (17 :: (← signature v.toConstantVal) ++ [← term v.value, hints, (v.safety != .safe).toNat])
  | .thmDecl v => do emit (18 :: (← signature v.toConstantVal) ++ [← term v.value])
  | .opaqueDecl v => do emit (19 :: (← signature v.toConstantVal) ++ [← term v.value, v.isUnsafe.toNat])
  | .inductDecl levels parameters types isUnsafe => do
    let block ← types.mapM fun type => do
      let ctors ← type.ctors.mapM fun ctor => return [← name ctor.name, ← term ctor.type]
      return [← name type.name, ← term type.type, type.ctors.length] ++ concatMap ctors id
    emit (20 :: counted (← levels.mapM name) ++ [parameters, types.length] ++ concatMap block id ++ [isUnsafe.toNat])
  | .quotDecl | .mutualDefnDecl _ => throw "the file declares the quotient type anew"

end Encode

def encode (declarations : Array Declaration) : Except String ByteArray :=
  match (declarations.forM Encode.declaration).run {} with
  | .ok _ state => .ok state.bytes
  | .error cause _ => .error cause

/-- A lone term, in a form that `encode` takes. -/
def asDeclaration (type : Expr) : Declaration := .axiomDecl { name := .anonymous, levelParams := [], type, isUnsafe := false }

/-- The term without the names of its variables and universes, so that its data does not depend on them. -/
def withoutNames (e : Expr) : CoreM Expr := do
  let plain ← Core.transform e (post := fun part => pure <| .done <| match part with
    | .lam _ type body info => .lam .anonymous type body info
    | .forallE _ type body info => .forallE .anonymous type body info
    | .letE _ type value body _ => .letE .anonymous type value body false
    | .mdata _ inner => inner
    | other => other)
  let universes := (collectLevelParams {} plain).params.toList
  return plain.instantiateLevelParams universes ((List.range universes.length).map fun index => .param (.num `u index))

end Driver
