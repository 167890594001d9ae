"""A writing study's checks, with the verdicts of every judge and labeler."""

import pandas as pd
from duckdb import DuckDBPyConnection

from storyprobe_analysis.estimators.clustered import Estimate
from storyprobe_analysis.results.source import Source

CONSTRAINTS_QUERY = """select library_id, constraint_id, element, category
from constraints join studies using (library_id) where study = $study order by ordinal"""
CHECKS_QUERY = """select * exclude (study, story_id, constraint_id, judges, judge_verdicts,
    labelers, labeler_verdicts) {rater_columns} from intermediate.int_check_verdicts
where study = $study order by writer, condition, story_id, constraint_id"""


class WritingData(Source):
    def __init__(self, db: DuckDBPyConnection, study: str) -> None:
        super().__init__(db, study)
        self.constraints = self.query(CONSTRAINTS_QUERY)
        judges = self._list_raters("judge", "checks")
        judges = [name for name in self.model_labels if name in judges]
        labelers = self._list_raters("labeller", "check_labels")
        # Each rater's name, keyed by its column in `checks`.
        self.judges = {f"judge_{index}": name for index, name in enumerate(judges)}
        self.labelers = {f"labeler_{index}": name for index, name in enumerate(labelers)}
        self.checks = self._load_checks()

    def _list_raters(self, column: str, mart: str) -> list[str]:
        query = f"select distinct {column} from {mart} where study = $study and holds is not null"
        return sorted(self.query(query)[column])

    def _load_checks(self) -> pd.DataFrame:
        rater_columns = "".join(
            f", {role}_verdicts[list_position({role}s, ${column})]::double as {column}"
            for role, columns in {"judge": self.judges, "labeler": self.labelers}.items()
            for column in columns
        )
        query = CHECKS_QUERY.format(rater_columns=rater_columns)
        checks = self.query(query, **self.judges, **self.labelers)
        # Labels may be incomplete, so each stratum's weights are normalized to its row count.
        weights = checks.groupby(["writer", "condition", "is_assigned"])["sampling_weight"]
        checks["sampling_weight"] *= weights.transform("size") / weights.transform("sum")
        for level in ("element", "category"):
            checks[level] = pd.Categorical(checks[level], self.constraints[level].unique())
        return checks


def to_columns(name: str, estimate: Estimate, interval_prefix: str = "") -> dict[str, float]:
    prefix = interval_prefix or name
    return {name: estimate.value, f"{prefix}_low": estimate.low, f"{prefix}_high": estimate.high}
