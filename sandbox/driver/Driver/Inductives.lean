import Driver.Declarations
/-!
Checks on an inductive type that the kernel lacked before Lean 4.33.1. Without them a metaprogram can declare a
type from which `False` follows. Whatever the `inductive` command declares passes them.
-/
open Lean Meta
namespace Driver

/-- Whether each mention of the block's types has the block's own universes and parameters (lean4 #14582).
`depth` counts the binders around the term, of which the parameters are the outermost. -/
private partial def isUniform (types : List Name) (levels : List Level) (parameters depth : Nat) (e : Expr) :
    StateM (Table (Expr × Nat) Unit) Bool := do
  if (← get).contains (e, depth) then return true
  modify (·.insert (e, depth) ())
  let (here, under) := (isUniform types levels parameters depth, isUniform types levels parameters (depth + 1))
  match e with
  | .const .. | .app .. =>
    let (head, arguments) := (e.getAppFn, e.getAppArgs)
    let isRight : StateM _ Bool := match head with
      | .const name used => pure <| !types.contains name || used == levels && parameters ≤ depth &&
        (List.range parameters).all fun index => arguments[index]? == some (.bvar (depth - 1 - index))
      | _ => here head
    isRight <&&> arguments.allM here
  | .lam _ type body _ | .forallE _ type body _ => here type <&&> under body
  | .letE _ type value body _ => here type <&&> here value <&&> under body
  | .mdata _ inner | .proj _ _ inner => here inner
  | _ => pure true

/-- The sort that a type lies in, if unfolding definitions alone shows it. A sort that takes more, such as the
reduction of a cast, can get stuck for some arguments. The kernel then takes a proof for data (lean4 #14807). -/
private partial def evidentSort (env : Environment) (type : Expr) : Option Level :=
  match type.headBeta with
  | .sort level => level
  | .forallE _ _ body _ | .mdata _ body => evidentSort env body
  | .letE _ _ value body _ => evidentSort env (body.instantiate1 value)
  | other => do
    let .const name levels := other.getAppFn | none
    let .defnInfo v ← kernelConstant env name | none
    evidentSort env (mkAppN (v.value.instantiateLevelParams v.levelParams levels) other.getAppArgs)

/-- The type that the right side of a recursor's rule has to have, which is the type of the recursor applied to the rule's constructor. -/
private def typeOfRule (recursor : RecursorVal) (rule : RecursorRule) : MetaM Expr :=
  forallBoundedTelescope recursor.type recursor.getFirstIndexIdx fun before rest => do
    let constructor ← getConstInfoCtor rule.ctor
    -- For a nested type these are not the recursor's own parameters, so they are read from its major premise.
    let applied ← forallBoundedTelescope rest recursor.numIndices fun _ fromMajor => do
      let major := fromMajor.bindingDomain!
      return mkAppN (.const rule.ctor major.getAppFn.constLevels!) (major.getAppArgs.extract 0 constructor.numParams)
    forallBoundedTelescope (← inferType applied) rule.nfields fun fields result => do
      let indices := result.getAppArgs.extract constructor.numParams result.getAppNumArgs
      mkForallFVars (before ++ fields) (← instantiateForall rest (indices.push (mkAppN applied fields)))

/-- Whether the kernel accepts the recursor's type, and each of its rules at the right type (lean4 #14808). -/
private def isWellTyped (env : Environment) (recursor : RecursorVal) : IO Bool := do
  let (name, levelParams) := (Name.str recursor.name "_leanref_check", recursor.levelParams)
  let accepts (declaration : Declaration) := (kernelAdd env declaration true).isOk
  let keepsType (rule : RecursorRule) : IO Bool := do
    let type ← runMetaIn env (typeOfRule recursor rule)
    return accepts (.defnDecl { name, levelParams, type, value := rule.rhs, hints := .opaque, safety := .safe })
  try pure (accepts (.axiomDecl { name, levelParams, type := recursor.type, isUnsafe := false })) <&&> recursor.rules.allM keepsType
  catch _ => pure false

/-- What is wrong with an inductive type that the kernel has just added to `env`, if anything. -/
def flawOfInductive (env : Environment) : Declaration → IO (Option String)
  | .inductDecl levels parameters types _ => do
    let names := types.map (·.name)
    let terms := concatMap types fun type => type.type :: type.ctors.map (·.type)
    unless (terms.allM (isUniform names (levels.map .param) parameters 0)).run' {} |>.run do
      return "mentions itself with other parameters or universes than its own"
    -- The kernel also took only the plain spelling of `Prop` for `Prop` (lean4 #14613).
    unless types.all fun type => (evidentSort env type.type).any fun level => level.isZero || !level.isEquiv .zero do
      return "does not say plainly which sort it lies in"
    let nested := (List.range ((kernelConstant env (.str names.head! "rec")).elim 0 fun
      | .recInfo v => v.numMotives - names.length | _ => 0)).map fun index => Name.str names.head! s!"rec_{index + 1}"
    for name in names.map (Name.str · "rec") ++ nested do
      let some (.recInfo recursor) := kernelConstant env name | return "has no recursor"
      unless ← isWellTyped env recursor do return "has an ill-typed recursor"
    return none
  | _ => pure none

end Driver
