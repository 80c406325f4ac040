"""Failures that the user can mend. Each says what was found and what to do, and has its own exit code."""


class AffinityError(Exception):
    """Shown as one message, with no traceback. It never quotes a user id, a URL or a key."""

    exit_code = 1


class UsageError(AffinityError):
    """A flag or setting is wrong."""

    exit_code = 2


class InputError(AffinityError):
    """A log, result or store is missing, damaged or ambiguous."""

    exit_code = 3


class StorageError(AffinityError):
    """A file system cannot be reached, or an output cannot be written."""

    exit_code = 4


class SetupError(AffinityError):
    """Java, Spark or an optional package is missing or cannot start."""

    exit_code = 5


class LimitError(AffinityError):
    """The input is past a stated limit."""

    exit_code = 6


class ConflictError(AffinityError):
    """Another run got there first. Nothing was lost, and running again is safe."""

    exit_code = 7
