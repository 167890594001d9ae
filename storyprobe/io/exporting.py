"""The interface of a single-file export, which by default preserves existing files."""

import filecmp
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

import click
from duckdb import DuckDBPyConnection


class Exporter(ABC):
    """A file format. A subclass is a dataclass with one field for each of its `options`."""

    # The default file name, with {} for the study name.
    file_name: ClassVar[str]
    options: ClassVar[Sequence[click.Option]] = ()
    # If False, a numeric suffix is added when the default path exists with different content.
    overwrites: ClassVar[bool] = False

    @abstractmethod
    def write_file(self, db: DuckDBPyConnection, study: str, path: Path) -> str:
        """Write the export to `path`. Return an additional message for the user, if any."""

    def export_study(self, db: DuckDBPyConnection, study: str, output_path: Path | None) -> str:
        """Export `study` to `output_path` (a file or existing directory). Return a summary."""
        has_file_name = bool(output_path and not output_path.is_dir())
        path = Path(output_path or "exports", "" if has_file_name else self.file_name.format(study))
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as temp_directory:
            temp_path = Path(temp_directory, path.name)
            message = self.write_file(db, study, temp_path)
            if not (has_file_name or self.overwrites):
                paths = chain([path], (path.with_stem(f"{path.stem}-{n}") for n in count(2)))
                path = next(p for p in paths if not p.exists() or filecmp.cmp(p, temp_path, False))
            temp_path.replace(path)
        return f"Wrote {path}\n{message}".strip()
