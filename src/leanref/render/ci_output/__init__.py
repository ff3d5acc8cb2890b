"""Reports a Lean result to CI systems. Start at github.py for GitHub Actions, or at junit_xml.py."""

from leanref.render.ci_output.github import report_to_github
from leanref.render.ci_output.junit_xml import junit

__all__ = ["junit", "report_to_github"]
