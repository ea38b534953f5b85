"""Where the library's warnings go."""

import logging


def log(message: bytes) -> None:
    # The name is in the text, since a program that has not set logging up prints nothing else.
    text = message.decode(errors="backslashreplace")
    logging.getLogger("shapecache").warning("shapecache: %s", text)
