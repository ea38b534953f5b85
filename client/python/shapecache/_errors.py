"""One exception class for each error code of the C++ library."""


class Error(Exception):
    """The base of this package's errors. The message names the cause."""


class InvalidArgumentError(Error, ValueError):
    """The request is wrong, and would be wrong anywhere."""


class UnavailableError(Error):
    """No daemon answered in time."""


class ExhaustedError(Error):
    """The pool is full of held entries, or a stated cap is reached."""


class IncompatibleError(Error):
    """The package and the daemon share no protocol version."""


class PermissionDeniedError(Error):
    """This user may not use the daemon."""
