"""Reference statsmodels fits on run-level rows."""

import numpy as np
import pandas as pd
from statsmodels.genmod.cov_struct import Exchangeable, Independence
from statsmodels.genmod.families import Poisson
from statsmodels.genmod.generalized_estimating_equations import GEE


def fit_run_level_gee(
    rows, baseline_group, estimand, *, normalize_by_constraint_count=True, exchangeable=False
):
    """Parameters 1, 2... are the log ratios of the other groups, sorted by name."""
    rows = rows.assign(pick_total=rows.groupby("run_id")["picks"].transform("sum")).query(
        "pick_total > 0"
    )
    other_groups = sorted(set(rows["group"]) - {baseline_group})
    rows["group"] = pd.Categorical(rows["group"], [baseline_group, *other_groups])
    formula = {
        "averaged": "picks ~ group * (C(model, Sum) + C(instruction, Sum))",
        "reference_cell": "picks ~ group * (C(model) + C(instruction))",
        "pooled": "picks ~ group",
    }[estimand]
    fit = GEE.from_formula(
        formula,
        "run_id",
        rows,
        offset=np.log(
            rows["pick_total"] * (rows["supply"] if normalize_by_constraint_count else 1)
        ),
        family=Poisson(),
        cov_struct=Exchangeable() if exchangeable else Independence(),
    ).fit(ctol=1e-9)
    assert fit.converged
    return fit
