"""What commands that run until they are stopped share."""

import logging
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def daemon(verbose: bool = False, timed: bool = False) -> Iterator[None]:
    """Log to standard error, and after a clean stop do not wait for stragglers."""
    handler = logging.StreamHandler()
    layout = "%(asctime)sZ %(levelname)-7s %(message)s" if timed else "%(message)s"
    handler.formatter = logging.Formatter(layout, "%Y-%m-%dT%H:%M:%S")
    handler.formatter.converter = time.gmtime
    # Libraries stay silent: they log each retry, and some log the headers of requests.
    logging.getLogger().addHandler(logging.NullHandler())
    own = logging.getLogger("tickmood")
    own.addHandler(handler)
    own.setLevel(logging.DEBUG if verbose else logging.INFO)
    yield
    # A thread may be deep in a download or a batch. All that was acknowledged is on disk.
    sys.stdout.flush()
    leave = threading.Timer(1, os._exit, [0])
    leave.daemon = True
    leave.start()
