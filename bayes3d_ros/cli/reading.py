"""Opening the source that the options name, and reading it ahead of the work."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from typing import Any, TypeVar

from bayes3d_ros.sources.opening import open_source
from bayes3d_ros.sources.source import Source, SourceOptions

Item = TypeVar("Item")


def options_for(record: Any, options: Namespace) -> dict[str, Any]:
    """The options that were given and are fields of a dataclass."""
    given = {name: value for name, value in vars(options).items() if value is not None}
    return {field.name: given[field.name] for field in fields(record) if field.name in given}


def source_of(options: Namespace) -> Source:
    """The command's SOURCE."""
    return open_source(options.source, SourceOptions(**options_for(SourceOptions, options)))


def read_ahead(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, each fetched in a thread while the caller works on the one before."""
    remaining = iter(items)

    def fetch() -> Item | None:
        return next(remaining, None)

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(fetch)
        while (item := coming.result()) is not None:
            coming = pool.submit(fetch)
            yield item
