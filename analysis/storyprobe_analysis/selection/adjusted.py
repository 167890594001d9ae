"""Element ratios with the constraints as the sample, with and without covariate adjustment."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from storyprobe_analysis.errors import AnalysisError
from storyprobe_analysis.estimators import Floats
from storyprobe_analysis.estimators.adjusted import fit_ratios
from storyprobe_analysis.results import NamedTables
from storyprobe_analysis.selection.data import SelectionData

# Chinese, Japanese and Thai have no spaces, so each of their characters counts as a word.
UNSPACED_SCRIPTS = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
WORD_PATTERN = f"[{UNSPACED_SCRIPTS}]|[^\\s{UNSPACED_SCRIPTS}]+"


def compute_adjusted_tables(study: SelectionData) -> NamedTables:
    human_groups = study.baseline.humans
    cell_folds = [folds for (model, _), folds in study.folds.items() if model not in human_groups]
    element_index, elements = pd.factorize(study.constraints["element"])
    baseline_index = list(elements).index(study.baseline_element)
    covariate_names, units, columns = zip(*_encode_covariates(study), strict=True)
    x = np.column_stack(columns)
    for adjustment, covariates in (("none", x[:, :0]), ("covariates", x)):
        fit = fit_ratios(cell_folds, element_index, baseline_index, covariates)
        rows = study.elements.assign(**fit.ratios, baseline=study.baseline_element)
        rows = rows.rename(columns={"estimate": "rate_ratio", "supply": "n_constraints"})
        yield "adjusted_rates", rows.assign(adjustment=adjustment)
    rows = pd.DataFrame(fit.effects).rename(columns={"estimate": "rate_ratio"})
    yield "covariate_effects", rows.assign(covariate=covariate_names, per=units)


def _encode_covariates(study: SelectionData) -> Iterator[tuple[str, str, Floats]]:
    """Yield (name, unit, per-constraint values) for each covariate."""
    word_counts = study.constraints["text"].str.count(WORD_PATTERN).to_numpy(float)
    yield "length", "twice the words", np.log2(word_counts)
    for name, values_by_id in study.settings.get("covariate_values", {}).items():
        if mismatched_ids := set(values_by_id) ^ set(study.constraints["constraint_id"]):
            message = f"Study {study.name}: the `library` file changed after collection"
            raise AnalysisError(f"{message} (mismatched constraint_id {min(mismatched_ids)!r}).")
        values = pd.Series([values_by_id[key] for key in study.constraints["constraint_id"]])
        if pd.api.types.is_numeric_dtype(values):
            # A power of ten within the column's range, so that the effect is readable in any unit.
            unit_size = 10 ** np.floor(np.log10(np.ptp(values.to_numpy(float)) or 1))
            yield name, f"{unit_size:,g} more", values.to_numpy(float) / unit_size
            continue
        reference_level, *levels = values.unique()
        for level in levels or [reference_level]:
            yield name, f"{level}, against {reference_level}", (values == level).to_numpy(float)
