"""The log, the progress bars and the interruption of a study."""

import logging
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler

from tqdm import tqdm

LOGGER = logging.getLogger("gemseo_clustering.study")
"""The logger that names each step as it starts."""


def restore_interruption() -> None:
    """Give Ctrl-C back to Python: OpenTURNS, which GEMSEO may import, aborts on it."""
    handler = signal.getsignal(signal.SIGINT)
    if handler is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, handler)


def create_bar(total: int | None, is_shown: bool = True) -> tqdm:
    """Create a progress bar that appears after a second, and is sparse in log files."""
    is_log = not sys.stderr.isatty()
    interval = 5 if is_log else 0.2
    return tqdm(
        total=total,
        delay=1,
        mininterval=interval,
        leave=is_log,
        unit="",
        disable=not is_shown,
    )


class _BriefHandler(logging.Handler):
    """A handler that shows the steps of a study, and each kind of warning once."""

    def __init__(self) -> None:
        super().__init__()
        self._places: set[tuple[str, int]] = set()

    def emit(self, record: logging.LogRecord) -> None:
        place = record.pathname, record.lineno
        if record.levelno < logging.WARNING:
            if record.name == LOGGER.name:
                tqdm.write(f"{record.getMessage()}...", sys.stderr)
        elif place not in self._places and "is_summarized" not in vars(record):
            self._places.add(place)
            tqdm.write(f"warning: {record.getMessage()}", sys.stderr)


@contextmanager
def silence() -> Iterator[None]:
    """Within a block, hide the log and the warnings of a model that is not kept."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    """Give a list that takes a block's warnings from the log, when the block ends.

    They go into the report even if the user has turned the log off.
    """
    handler, texts = BufferingHandler(sys.maxsize), list[str]()
    handler.setLevel(logging.WARNING)
    logger = logging.getLogger("gemseo_clustering")
    saved = logger.handlers, logger.propagate, logger.level, logger.manager.disable
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.WARNING)
    logging.disable(min(logger.manager.disable, logging.INFO))
    try:
        with warnings.catch_warnings(record=True, action="default") as caught:
            # These are for programmers, and do not bear on the result.
            for category in (DeprecationWarning, FutureWarning, ResourceWarning):
                warnings.simplefilter("ignore", category)
            warnings.filterwarnings("ignore", "A column-vector y")
            yield texts
    finally:
        logger.handlers, logger.propagate, level, disabled = saved
        logger.setLevel(level)
        logging.disable(disabled)
    raised = [str(warning.message) for warning in caught or ()]
    texts += dict.fromkeys([record.getMessage() for record in handler.buffer] + raised)


@contextmanager
def log_briefly() -> Iterator[None]:
    """Within a block, show only the steps and the warnings instead of GEMSEO's log."""
    loggers = [logging.getLogger(name) for name in ("gemseo", "gemseo_clustering")]
    saved = [logger.handlers for logger in loggers]
    LOGGER.setLevel(logging.INFO)
    for logger in loggers:
        logger.handlers = [_BriefHandler()]
    try:
        yield
    finally:
        for logger, handlers in zip(loggers, saved, strict=True):
            logger.handlers = handlers
