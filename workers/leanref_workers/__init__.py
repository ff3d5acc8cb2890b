"""The Celery workers. Private: start them with `leanref worker`."""
