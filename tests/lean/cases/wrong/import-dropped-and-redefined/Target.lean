import Std.Time

theorem goal : Subsingleton Std.Time.Weekday := sorry
