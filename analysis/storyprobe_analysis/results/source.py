"""Read access to one study's rows of the marts."""

import json
from functools import cached_property
from typing import Any

import pandas as pd
from duckdb import DuckDBPyConnection


class Source:
    def __init__(self, db: DuckDBPyConnection, study: str) -> None:
        self.db = db
        self.name = study
        query = "select definition, is_synthetic from studies where study = ?"
        [(definition, self.is_synthetic)] = db.execute(query, [study]).fetchall()
        self.definition: dict[str, Any] = json.loads(definition)

    def query(self, sql: str, **parameters: object) -> pd.DataFrame:
        """Run `sql` with `$study` bound to the study's name."""
        return self.db.execute(sql, {"study": self.name, **parameters}).df()

    @cached_property
    def model_labels(self) -> dict[str, str]:
        """Labels by model name, in study file order, followed by models removed from the file."""
        models = self.definition["models"]
        labels = {model["name"]: model.get("label") or model["name"] for model in models}
        # An arm may run a configured model (its `model` factor) under a name with that prefix.
        collected_models = self.query(
            """select distinct calls.model, coalesce(factors ->> 'model', '') from calls
            left join arms using (arm_id) where calls.study = $study order by all"""
        )
        return labels | {
            name: labels.get(prefix, prefix) + name.removeprefix(prefix)
            for name, prefix in collected_models.itertuples(index=False)
            if name not in labels
        }

    def get_label(self, name: str) -> str:
        """The label of a model, or of an ensemble, whose name is its members joined by +."""
        member_names = name.split("+")
        if name in self.model_labels or not self.model_labels.keys() >= set(member_names):
            return self.model_labels.get(name, name)
        return " + ".join(self.model_labels[member] for member in member_names)
