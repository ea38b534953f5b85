"""The flags of a shape."""

import enum


class Flags(enum.IntFlag):
    """Bits of Shape.extras, with libnd4j's values."""

    EMPTY = 8
    VIEW = 1 << 25  # Also that of a padded array.
    NEEDS_COPY = 1 << 26
    COPY_OFFSET_INPUT_0 = 1 << 27
