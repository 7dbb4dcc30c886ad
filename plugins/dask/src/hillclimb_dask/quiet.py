"""Dask logs, with tracebacks, the faults that we report in a sentence."""

import logging
from asyncio import CancelledError
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quiet_dask() -> Iterator[None]:
    # For good: a closed client cancels its reconnecting on its own thread, and in its own time.
    logging.getLogger("distributed.client").addFilter(_is_no_cancellation)
    logger = logging.getLogger("distributed")
    before = logger.handlers, logger.propagate
    logger.handlers, logger.propagate = [logging.NullHandler()], False
    try:
        yield
    finally:
        logger.handlers, logger.propagate = before


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], CancelledError))
