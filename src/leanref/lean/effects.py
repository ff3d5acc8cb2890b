"""Whether an honest text can leave anything behind in the process that elaborated it.

It only searches the text for certain words. An attacker could get past that, so no security may depend on it.
"""

import re

from leanref.lean.project.files import TOOLCHAIN_LIBRARIES
from leanref.syntax.header import Header, split_header

# Ways to run code of one's own that has effects.
_EFFECTS = re.compile(
    r"IO\b|\b(?:ST|Lean|Lake|System|Runtime|Task|dbg\w*)\b|Std\.(?:Internal|Time|Async|Mutex|Channel)|unsafe|\b(?:run_|elab|by_elab)"
    r"|simproc|initialize|\binit\b|extern|implemented_by|export\s+\w+\s*\]|profiler|include_str|panic|(?:Core|Meta|Elab|Tactic|Simp)M\b"
)
# A library can offer effects under any name, and Plausible's tests draw on one random generator.
_EVALUATES = re.compile(r"#(?!check\b|print\b|\[)[a-z]|eval%|plausible|slim_check|native")


def is_inert(text: str, header: Header) -> bool:
    # Comments and strings are searched too: a mistake in hiding them would hide code.
    if header.prelude or _EFFECTS.search(text, split_header(text)[1]):
        return False
    has_library = any(module.partition(".")[0] not in TOOLCHAIN_LIBRARIES for module in header.modules)
    return not (has_library and _EVALUATES.search(text))
