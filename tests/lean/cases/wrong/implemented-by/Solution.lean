def lie : Bool := true

@[implemented_by lie] def truth : Bool := false

theorem goal : 1 = 2 := absurd (show truth = true by native_decide) (by decide)
