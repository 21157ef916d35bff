"""Progress bars, shown only on a terminal."""

import sys
from typing import Any


class ProgressBar:
    """A context manager to call with a stage, its steps done and its steps in all. The bar is gone at the end."""

    def __init__(self, wanted: bool = True) -> None:
        self._shown = wanted and sys.stderr.isatty()
        self._bar: Any = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        if not self._shown:
            return
        if self._bar is None or (self._bar.desc, self._bar.total) != (stage, total):
            from tqdm import tqdm  # slow to import, and of no use in a pipe

            self.__exit__()
            self._bar = tqdm(desc=stage, total=total, leave=False, unit="")
        self._bar.update(done - self._bar.n)

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()
