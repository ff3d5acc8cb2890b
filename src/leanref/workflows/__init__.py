"""What the commands do: each workflow turns the user's files into jobs, and runs them.

Commands and dashboard pages call these, and do none of the work themselves. Start at running.py, which runs
one job here or on a service, and then read checking.py for a short workflow.
"""
