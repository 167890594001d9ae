"""The `results` schema: tidy tables, each with `study` and `is_synthetic` columns."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from storyprobe_analysis.results.declarations import load_declarations
from storyprobe_analysis.results.source import Source
from storyprobe_analysis.results.table import Table

if TYPE_CHECKING:
    from storyprobe_analysis.task import TaskAnalysis

# An analysis yields each table as one or more (table name, rows) pairs.
NamedTable = tuple[str, pd.DataFrame]
NamedTables = Iterator[NamedTable]
Frames = Mapping[str, pd.DataFrame]


def make_note(analysis: str, text: str) -> NamedTable:
    return "notes", pd.DataFrame({"analysis": [analysis], "note": [text]})


class Results(Source):
    """Computes every table that a task declares, empty or not. `frames` has the rows to store."""

    def __init__(self, db: DuckDBPyConnection, study: str, analysis: TaskAnalysis) -> None:
        super().__init__(db, study)
        self.analysis = analysis
        self.declarations = load_declarations(analysis.package)
        frames = {
            name: [self.query(spec["query"])] if "query" in spec else []
            for name, spec in self.declarations.tables.items()
            if "is_standalone" not in spec
        }
        for name, frame in analysis.compute_tables(db, study):
            frames[name].append(frame)
        notes = frames.pop("notes")
        self.tables = {name: self.declarations.build_table(name, frames[name]) for name in frames}
        notes += self._summarize_row_notes()
        self.tables["notes"] = self.declarations.build_table("notes", notes)
        self.frames = {name: table.frame for name, table in self.tables.items()}
        self._labelled_tables: dict[str, Table] = {}

    def __getitem__(self, name: str) -> Table:
        """A table for display, with model labels and in study file order."""
        if name not in self._labelled_tables:
            self._labelled_tables[name] = apply_labels(self, self.tables[name])
        return self._labelled_tables[name]

    def _summarize_row_notes(self) -> Iterator[pd.DataFrame]:
        counts_by_reason = defaultdict(list)
        for name, table in self.tables.items():
            if "note" in table.frame:
                for reason, row_count in sorted(table.frame["note"].value_counts().items()):
                    counts_by_reason[reason].append(f"{name} {row_count} of {len(table)}")
        for reason, counts in counts_by_reason.items():
            yield make_note("some rows", f"{reason} ({', '.join(counts)}).")[1]


def apply_labels(source: Source, table: Table) -> Table:
    """Replace model names with labels, and sort by the text columns up to the last model column."""
    types = {name: table.schema[name].type for name in table.selected_columns}
    keys = [name for name in types if types[name] in ("text", "model", "level")]
    while keys and types[keys[-1]] == "text":
        keys.pop()
    if not keys or not table:
        return table
    frame = table.frame.copy()
    sort_keys = []
    # Negative, so that configured models sort before all other values.
    model_ranks = {name: i - len(source.model_labels) for i, name in enumerate(source.model_labels)}
    for key in keys:
        codes, values = frame[key].array.factorize(use_na_sentinel=False)
        if types[key] != "text":
            is_model = frame["factor"].to_numpy() == "model" if types[key] == "level" else True
            labels = np.array([source.get_label(v) if pd.notna(v) else None for v in values], "O")
            frame[key] = pd.array(np.where(is_model, labels[codes], frame[key]), "str")
            ranks = np.array([model_ranks.get(name, index) for index, name in enumerate(values)])
            codes = np.where(is_model, ranks[codes], codes)
        sort_keys.append(codes)
    return table.with_frame(frame.iloc[np.lexsort(sort_keys[::-1])])


def list_result_tables(db: DuckDBPyConnection) -> list[str]:
    query = """select table_name from duckdb_tables()
        where database_name = current_database() and schema_name = 'results' order by all"""
    return [name for (name,) in db.execute(query).fetchall()]


def store_results(
    db: DuckDBPyConnection, study: str, frames: Frames, package: str = "storyprobe_analysis"
) -> None:
    """Replace the study's rows in the tables named by `frames`, in one transaction."""
    existing_tables = list_result_tables(db)
    declarations = load_declarations(package)
    db.execute("begin; create schema if not exists results")
    for name, frame in frames.items():
        db.register("frame", frame)
        union_sql = f"from results.{name} where study != $study union all by name"
        db.execute(
            f"""create or replace table results.{name} as
            {union_sql if name in existing_tables else ""}
            select $study as study, frame.*,
                (select is_synthetic from studies where study = $study) as is_synthetic
            from frame""",
            {"study": study},
        )
        db.unregister("frame")
        columns = declarations.get_columns(name)
        comments = {f"table results.{name}": declarations.tables[name]["description"]}
        for key in ("study", *frame.columns, "is_synthetic"):
            comments[f'column results.{name}."{key}"'] = columns[key].description
        literals = ((target, text.replace("'", "''")) for target, text in comments.items())
        db.execute(";".join(f"comment on {target} is '{text}'" for target, text in literals))
    db.execute("commit")
