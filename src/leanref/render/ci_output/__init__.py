"""The view of a Lean result, in the forms that CI systems read."""

from leanref.render.ci_output.github import report_to_github
from leanref.render.ci_output.junit_xml import junit

__all__ = ["junit", "report_to_github"]
