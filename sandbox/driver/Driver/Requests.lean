import Driver.Versions
/-! The form of requests and replies. -/
open Lean
namespace Driver

def field (α) [FromJson α] (object : Json) (key : String) : IO α :=
  IO.ofExcept (object.getObjValAs? α key)

/-- The worker sends names as their parts, since a part may itself hold a dot. -/
def nameOfParts (parts : Array String) : Name := parts.foldl .str .anonymous

def namesIn (request : Json) (key : String) : IO (Array Name) :=
  return (← field (Array (Array String)) request key).map nameOfParts

/-- Lean's options for a text, each still with its value as text. -/
def optionsIn (request : Json) : IO Options :=
  return (← field (Array (Array String × String)) request "options").foldl (init := {}) fun options (parts, value) =>
    options.set (nameOfParts parts) value

/-- What an item's process answers: fields, and any number of binary frames. -/
structure Reply where
  fields : List (String × Json)
  frames : Array ByteArray := #[]

/-- The frames to send back. An exception is answered too, as a `fault`. -/
def answer (request : Json) (work : IO Reply) : IO (Array ByteArray) := do
  let reply ← try work catch error => pure { fields := [("fault", toJson (toString error))] }
  let fields := ("nonce", request.getObjValD "nonce") :: reply.fields
  return #[(Json.mkObj fields).compress.toUTF8] ++ reply.frames

end Driver
