"""Settings for the processes that are ours alone: the command line and the workers."""

import atexit
import gc


def collect_garbage_rarely() -> None:
    # At Python's default of 700, collecting takes a fifth of the time to import TensorFlow.
    gc.set_threshold(50_000)
    # The collections at exit would take a third of a second, to free what is about to go anyway.
    atexit.register(gc.freeze)
