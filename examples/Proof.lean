import Mathlib.Data.Real.Basic
import Mathlib.Tactic.Linarith

example (x : ℝ) (h : 0 < x) : 0 < 2 * x := by linarith
