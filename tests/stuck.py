"""Work for the API's helper process, which has to be able to import it."""

import os
import signal


def stay_stuck(store, pid_file):
    pid_file.write_text(str(os.getpid()))
    signal.pause()


def answer(store):
    return 42
