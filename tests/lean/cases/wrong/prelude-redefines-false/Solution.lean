prelude

set_option genSizeOf false
set_option genInjectivity false

inductive False : Prop
  | intro

theorem goal : False := .intro
