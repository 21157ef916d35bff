"""What an object may be called."""

import re

from bayes3d_ros.errors import InputError

# A name becomes a file name, a TF frame, page text and a spreadsheet cell, and must be inert in each.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


def checked_name(name: str) -> str:
    """Return an object's name, or refuse it."""
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name[:80]!r} cannot name an object: use 1 to 64 of A-Z, a-z, 0-9, _ and -, "
            "starting with a letter or digit"
        )
    return name
