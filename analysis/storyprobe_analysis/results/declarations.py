"""The tables, columns and terms of a task's results.yml, merged with the shared results.yml."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import pandas as pd
import yaml

from storyprobe_analysis.results.table import DTYPES, Column, Table


@dataclass(frozen=True)
class Declarations:
    # Each table's `title`, `description` and `columns`.
    tables: dict[str, dict[str, Any]]
    columns: dict[str, dict[str, Any]]
    # The report's glossary, including statuses.
    terms: dict[str, str]

    def get_columns(self, table_name: str) -> dict[str, Column]:
        """The shared columns, merged with the table-specific declarations under `own`."""
        overrides = self.tables[table_name].get("own", {})
        return {
            name: Column(**self.columns.get(name, {}) | overrides.get(name, {}))
            for name in self.columns | overrides
        }

    def build_table(self, name: str, frames: list[pd.DataFrame]) -> Table:
        """Concatenate `frames`, keeping the declared columns with their order and types."""
        spec = self.tables[name]
        columns = self.get_columns(name)
        names = spec["columns"].split()
        frame = pd.concat(frames or [pd.DataFrame(columns=names)], ignore_index=True)
        frame = frame[names].astype({key: DTYPES[columns[key].type] for key in names})
        return Table(name, spec["title"], spec["description"], frame, columns, names)


def read_yaml(package: str, file_name: str) -> dict[str, Any]:
    return dict(yaml.load(files(package).joinpath(file_name).read_bytes(), yaml.CSafeLoader))


@cache
def load_declarations(package: str) -> Declarations:
    shared_spec = read_yaml("storyprobe_analysis", "results.yml")
    task_spec = read_yaml(package, "results.yml")
    return Declarations(**{key: shared_spec[key] | task_spec.get(key, {}) for key in shared_spec})
