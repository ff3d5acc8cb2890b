"""Check Lean 4 references and grade benchmark runs.

The public Python surface is `__all__` here, in `leanref.client` and in `leanref.reward`.
Every other module is private. To read the source, start at cli/app.py, or at jobs/kind.py for what a job is.
"""

from leanref.errors import Fault, InputError, LeanrefError

__all__ = ["Fault", "InputError", "LeanrefError", "__version__"]
__version__ = "0.2.0"
