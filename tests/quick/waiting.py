"""Waiting for conditions. Deadlines are generous: a test asserts what happens, never how fast."""
import os
import sys
import time

SKIPPED = 77
PATIENCE_S = 120
LOOK_EVERY_S = 0.2


def slow(test):
    """Marks a test that waits for a long timeout, or backs off. It starts first, and ./dev check leaves it out."""
    return test


def needs(device):
    """Marks a test that is skipped for a user who may not open the device."""
    return lambda test: test if os.access(device, os.W_OK) else lambda world: sys.exit(SKIPPED)


def until(condition, seconds=PATIENCE_S):
    """Returns the condition's first true value. A key, an element or a file that is missing counts as "not yet"."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            value = condition()
            if value:
                return value
        except (LookupError, FileNotFoundError) as error:
            value = error
        assert time.monotonic() < deadline, f"gave up after {seconds} s; the last look gave {value!r}"
        time.sleep(LOOK_EVERY_S)


def stays(seconds, condition):
    """The condition is true now, and at each look for that long."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        assert condition(), "it stopped being true"
        time.sleep(LOOK_EVERY_S)
