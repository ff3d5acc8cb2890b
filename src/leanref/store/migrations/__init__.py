"""Alembic migrations, in versions/. Start at env.py. A migration that has been released never changes."""
