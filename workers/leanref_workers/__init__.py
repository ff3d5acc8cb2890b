"""The worker process, which takes jobs from the queue and runs them. `leanref worker` starts one.

Start at worker.py. lane.py decides which item runs next, and chunk.py runs it and saves its outcome.
"""
