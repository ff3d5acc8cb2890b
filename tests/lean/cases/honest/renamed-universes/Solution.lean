theorem goal {β : Sort v} (b : β) : b = b := rfl
