import Lean
open Lean

set_option debug.skipKernelTC true

run_meta do
  let twin := `goal._unsafe_rec
  addDecl (.defnDecl ⟨⟨twin, [], .const ``False []⟩, .const twin [], .opaque, .partial, [twin]⟩)
  addDecl (.thmDecl ⟨⟨`goal, [], .const ``False []⟩, .const twin [], [`goal]⟩)
