"""Lean proofs against a catalog or against given targets."""
