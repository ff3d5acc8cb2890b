"""Known soundness faults of Lean's releases."""

import re

# The release that mends it, and what that release's notes say.
_FIXES = (
    ((4, 33, 1), "kernel soundness bugs, through which a crafted proof of a false statement can be accepted"),
    ((4, 34, 1), "reference-count overflows in the runtime, which need many gigabytes of memory to reach"),
)


def advisories(toolchain: str) -> list[dict[str, str]]:
    """A toolchain's known faults. One with no version number gets them all, as none can be ruled out."""
    found = re.search(r"(\d{1,4})\.(\d{1,4})\.(\d{1,4})", toolchain)
    version = tuple(map(int, found.groups())) if found else ()
    return [
        {
            "fixed_in": (release := ".".join(map(str, fixed))),
            "summary": summary,
            "url": f"https://lean-lang.org/doc/reference/latest/releases/v{release}/",
        }
        for fixed, summary in _FIXES
        if version < fixed
    ]
