import FiniteMath.Chains.Balance
import FiniteMath.Chains.Metropolis
import FiniteMath.Iteration.Descent
import FiniteMath.Iteration.FixedPoint
import FiniteMath.Sums.ClosedForms
