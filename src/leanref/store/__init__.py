"""The database, which holds all state: files by hash, jobs, the queue, cached verdicts and tokens.

Start at `Store` below, which lists the parts. schema.py has the tables, and queue.py the workers' leases.
"""

from typing import Self

from leanref.settings import Settings
from leanref.store.batches import Batches
from leanref.store.cache import VerdictCache
from leanref.store.counters import Counters
from leanref.store.database import Database
from leanref.store.descriptions import Descriptions
from leanref.store.drafts import Drafts
from leanref.store.environments import NamedEnvironments
from leanref.store.jobs import Jobs
from leanref.store.keys import PublicKeys
from leanref.store.objects import ObjectStore
from leanref.store.outcomes import Outcomes
from leanref.store.queue import Queue
from leanref.store.statistics import Statistics
from leanref.store.steps import Steps
from leanref.store.tokens import Tokens
from leanref.store.transitions import Transitions
from leanref.store.workers import Workers


class Store:
    """Opening it migrates the database. All of its parts may be used from any thread."""

    def __init__(self, settings: Settings, *, patience: float = 0) -> None:
        """`patience` is for how many seconds to wait for a database server that is still starting."""
        self.database = database = Database(settings)
        database.migrate(patience)
        self.counters = Counters(database)
        self.objects = ObjectStore(database)
        self.transitions = Transitions(database, self.objects)
        self.jobs = Jobs(database, self.objects, self.transitions)
        self.descriptions = Descriptions(database)
        self.batches = Batches(database)
        self.queue = Queue(database, self.objects, self.transitions)
        self.outcomes = Outcomes(database)
        self.cache = VerdictCache(database)
        self.workers = Workers(database)
        self.environments = NamedEnvironments(database)
        self.tokens = Tokens(database)
        self.keys = PublicKeys(database)
        self.drafts = Drafts(database)
        self.steps = Steps(database, self.objects)
        self.statistics = Statistics(database)

    def close(self) -> None:
        self.cache.flush()
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
