"""Writes reference.csv with ppi-python 0.2.3. It is not a dependency, so use a temporary venv."""

from pathlib import Path

import numpy as np
import pandas as pd
from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

# Labeled count, unlabeled count, true rate, and the judge's false negative and positive rates.
CASES = [
    (300, 3000, 0.3, 0.1, 0.1),
    (500, 500, 0.5, 0.05, 0.3),
    (1000, 10000, 0.1, 0.2, 0.02),
    (400, 4000, 0.35, 0.2, 0.78),
    (2000, 4000, 0.8, 0.03, 0.1),
]
COLUMNS = (
    "no_no no_yes yes_no yes_yes unlabeled_no unlabeled_yes estimate low high at_power_0 at_power_1"
)

rows = []
rng = np.random.default_rng(0)
for labeled_count, unlabeled_count, true_rate, false_negative_rate, false_positive_rate in CASES:
    check_count = labeled_count + unlabeled_count
    true_labels = rng.random(check_count) < true_rate
    yes_probability = np.where(true_labels, 1 - false_negative_rate, false_positive_rate)
    verdicts = (rng.random(check_count) < yes_probability) * 1.0
    labels = true_labels[:labeled_count] * 1.0
    labeled_verdicts, unlabeled_verdicts = np.split(verdicts, [labeled_count])
    # For binary outcomes, these counts are sufficient statistics.
    labeled_counts = np.bincount((2 * labels + labeled_verdicts).astype(int), minlength=4)
    unlabeled_counts = np.bincount(unlabeled_verdicts.astype(int))
    arguments = (labels, labeled_verdicts, unlabeled_verdicts)
    estimates = [ppi_mean_pointestimate(*arguments), *ppi_mean_ci(*arguments, alpha=0.05)]
    estimates += [ppi_mean_pointestimate(*arguments, lam=lambda_value) for lambda_value in (0, 1)]
    rows.append([*labeled_counts, *unlabeled_counts, *(value.item() for value in estimates)])
pd.DataFrame(rows, columns=COLUMNS.split()).to_csv(
    Path(__file__).with_name("reference.csv"), index=False, float_format="%.10f"
)
