import Driver.Versions
/-!
Reads what `Encode` writes, from a writer that may be hostile.

Every index points backwards and is checked, so terms are finite and well formed; none can hold a free
variable, a metavariable or metadata. Whether they are well typed is the kernel's to say.
-/
open Lean
namespace Driver.Decode

structure State where
  position : Nat := 0
  names : Array Name := #[.anonymous]
  levels : Array Level := #[.zero]
  terms : Array Expr := #[]
  declarations : Array Declaration := #[]

abbrev M := ReaderT ByteArray (EStateM String State)

private def number : M Nat := do
  let mut value := 0
  for digit in [0:10] do
    let some byte := (← read)[(← get).position]? | throw "the data ends too early"
    modify fun s => { s with position := s.position + 1 }
    value := value + (byte.toNat % 128) <<< (7 * digit)
    if byte < 128 then return value
  throw "a number is too long"

private def below (bound : Nat) : M Nat := do
  let value ← number
  if value < bound then return value else throw "a number is out of range"

/-- An index or a count. Lean packs those into few bits, and aborts or wraps round where they do not fit. -/
private def small : M Nat := below (2 ^ 19)
private def flag : M Bool := return (← below 2) == 1

private def length : M Nat := do below ((← read).size - (← get).position)

private def text : M String := do
  let size ← length
  let start ← modifyGet fun s => (s.position, { s with position := s.position + size })
  if start + size > (← read).size then throw "the data ends too early"
  let some text := String.fromUTF8? ((← read).extract start (start + size)) | throw "a text is not UTF-8"
  return text

private def many (one : M α) : M (List α) := do
  let mut values := #[]
  for _ in [0:← length] do values := values.push (← one)
  return values.toList

@[inline] private def earlier (table : State → Array α) : M α := do
  let index ← number
  let some value := (table (← get))[index]? | throw "a record refers to one that does not come before it"
  return value

private def name : M Name := earlier (·.names)
private def level : M Level := earlier (·.levels)
private def term : M Expr := earlier (·.terms)

private def binderInfo : M BinderInfo :=
  return match ← below 4 with | 0 => .default | 1 => .implicit | 2 => .strictImplicit | _ => .instImplicit

private def signature : M ConstantVal := return { name := ← name, levelParams := ← many name, type := ← term }

private def addName (n : Name) : M Unit := modify fun s => { s with names := s.names.push n }
private def addTerm (e : Expr) : M Unit := modify fun s => { s with terms := s.terms.push e }
private def declare (d : Declaration) : M Unit := modify fun s => { s with declarations := s.declarations.push d }
private def addLevel (l : Level) : M Unit := do
  if l.depth ≥ 2 ^ 19 then throw "a universe level is too deep"
  modify fun s => { s with levels := s.levels.push l }

/-- Reads decimal digits by splitting them in halves. Reading digit by digit would take minutes on a number that Lean
computes in no time. -/
private partial def decimal (digits : ByteArray) (start stop : Nat) : Nat :=
  if stop - start ≤ 18 then digits.foldl (fun n digit => 10 * n + (digit.toNat - 48)) 0 start stop else
  let middle := (start + stop) / 2
  decimal digits start middle * 10 ^ (stop - middle) + decimal digits middle stop

private def natural : M Nat := do
  let digits ← text
  if digits.isEmpty || digits.utf8ByteSize > 2 ^ 24 || !digits.all Char.isDigit then throw "a literal is not a number"
  return decimal digits.toUTF8 0 digits.utf8ByteSize

private def record : M Unit := do
  match ← number with
  | 0 => addName (.str (← name) (← text))
  | 1 => addName (.num (← name) (← number))
  | 2 => addLevel (.succ (← level))
  | 3 => addLevel (.max (← level) (← level))
  | 4 => addLevel (.imax (← level) (← level))
  | 5 => addLevel (.param (← name))
  | 6 => addTerm (.bvar (← small))
  | 7 => addTerm (.sort (← level))
  | 8 => addTerm (.const (← name) (← many level))
  | 9 => addTerm (.app (← term) (← term))
  | 10 => addTerm (.lam (← name) (← term) (← term) (← binderInfo))
  | 11 => addTerm (.forallE (← name) (← term) (← term) (← binderInfo))
  | 12 => addTerm (.letE (← name) (← term) (← term) (← term) (← flag))
  | 13 => addTerm (.lit (.natVal (← natural)))
  | 14 => addTerm (.lit (.strVal (← text)))
  | 15 => addTerm (.proj (← name) (← small) (← term))
  | 16 => declare (.axiomDecl { toConstantVal := ← signature, isUnsafe := ← flag })
  | 17 =>
    let (toConstantVal, value) := (← signature, ← term)
    let hints := match ← below (2 ^ 32) with | 0 => .opaque | 1 => .abbrev | n + 2 => .regular n.toUInt32
    declare (.defnDecl { toConstantVal, value, hints, safety := if ← flag then .unsafe else .safe })
  | 18 => declare (.thmDecl { toConstantVal := ← signature, value := ← term })
  | 19 => declare (.opaqueDecl { toConstantVal := ← signature, value := ← term, isUnsafe := ← flag })
  | 20 =>
    let ctor : M Constructor := return { name := ← name, type := ← term }
    let type : M InductiveType := return { name := ← name, type := ← term, ctors := ← many ctor }
    let (levels, parameters, types) := (← many name, ← small, ← many type)
    if types.isEmpty then throw "a mutual block is empty"
    declare (.inductDecl levels parameters types (← flag))
  | _ => throw "a record has an unknown tag"

private def records : M Unit := do
  while (← get).position < (← read).size do record

end Decode

def decode (data : ByteArray) : Except String (Array Declaration) :=
  match (Decode.records.run data).run {} with
  | .ok _ state => .ok state.declarations
  | .error cause _ => .error cause

end Driver
