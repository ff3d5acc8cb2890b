inductive Std.Time.Weekday
  | monday

theorem goal : Subsingleton Std.Time.Weekday := ⟨fun .monday .monday => rfl⟩
