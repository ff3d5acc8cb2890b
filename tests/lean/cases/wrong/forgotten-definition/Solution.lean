theorem goal : double = double := rfl
