"""Coverage of the writing estimators' 95% intervals, on data with known true values.

    python benchmarks/writing_calibration.py simulated [--studies 3000]
    python benchmarks/writing_calibration.py ttcw LABELS.csv [--draws 1000] [--judge gpt4]

The estimators are called directly, without a warehouse. Each simulation yields tuples of a name,
an estimate and its true value, which is None if it has no closed form.
"""

from collections import defaultdict
from typing import NamedTuple

import click
import numpy as np
import pandas as pd
from scipy.special import expit

from storyprobe_analysis.estimators import correlation
from storyprobe_analysis.estimators.clustered import (
    estimate_kappa,
    estimate_ppi_rate,
    estimate_rate,
    subtract_rates,
)
from storyprobe_analysis.estimators.diversity import estimate_pair_mean, estimate_vendi
from storyprobe_analysis.text import format_table

STORY_COUNT = 50
LABELED_STORY_COUNT = 20
CHECKS_PER_STORY = 40
ASSIGNED_PER_STORY = 4
CHECK_COUNT = STORY_COUNT * CHECKS_PER_STORY
CONSTRAINT_COUNT = 200
WRITER_COUNT = 3
DIMENSION_COUNT = 32
CATEGORY_INDICES = np.arange(CONSTRAINT_COUNT) // 10
STORY_INDICES = np.repeat(np.arange(STORY_COUNT), CHECKS_PER_STORY)
IS_ASSIGNED = np.tile(np.arange(CHECKS_PER_STORY) < ASSIGNED_PER_STORY, STORY_COUNT)
# Standard deviation of a story's random effects on the true logit and on the judge's logit.
STORY_EFFECT_SD = 0.8
LOGITS = {"assigned": 1.0, "unassigned": -1.8, "rare": -4.2}


class CoverageSummary(NamedTuple):
    true_value: float
    mean_estimate: float
    coverage: float
    mean_width: float


def compute_true_rate(logit_name):
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    return np.average(expit(LOGITS[logit_name] + STORY_EFFECT_SD * nodes), weights=weights)


def simulate_rates(rng):
    story_effect, judge_effect = rng.normal(0, STORY_EFFECT_SD, (2, STORY_COUNT))[:, STORY_INDICES]
    logits = np.where(IS_ASSIGNED, LOGITS["assigned"], LOGITS["unassigned"])
    true_labels = (rng.random(CHECK_COUNT) < expit(logits + story_effect)) * 1.0
    yes_probability = expit(np.where(true_labels, 2.5, -2) + judge_effect)
    verdicts = (rng.random(CHECK_COUNT) < yes_probability) * 1.0
    is_labeled = STORY_INDICES < LABELED_STORY_COUNT
    weights = np.ones(CHECK_COUNT)
    masks = (IS_ASSIGNED, ~IS_ASSIGNED)
    true_assigned_rate = compute_true_rate("assigned")
    true_unassigned_rate = compute_true_rate("unassigned")
    true_lift = true_assigned_rate - true_unassigned_rate

    def estimate_rates(values, sample_masks):
        return [estimate_rate(STORY_INDICES[mask], values[mask]) for mask in sample_masks]

    def estimate_corrected_rates(has_label):
        columns = (STORY_INDICES, verdicts, np.where(has_label, true_labels, np.nan), weights)
        return [estimate_ppi_rate(*(column[mask] for column in columns)) for mask in masks]

    rates = {
        "Faultless judge": estimate_rates(true_labels, masks),
        "Labels only": estimate_rates(true_labels, [mask & is_labeled for mask in masks]),
        "Corrected": estimate_corrected_rates(is_labeled),
        "Biased judge, uncorrected": estimate_rates(verdicts, masks),
    }
    for name, (assigned_rate, unassigned_rate) in rates.items():
        yield f"{name}: rate when assigned", assigned_rate.estimate, true_assigned_rate
        yield f"{name}: rate when not", unassigned_rate.estimate, true_unassigned_rate
        yield f"{name}: lift", subtract_rates(assigned_rate, unassigned_rate), true_lift

    # The smallest sheet for which the power weight is tuned: five stories with twelve checks each.
    is_on_small_sheet = (STORY_INDICES < 5) & (np.arange(CHECK_COUNT) % CHECKS_PER_STORY < 12)
    assigned_rate, unassigned_rate = estimate_corrected_rates(is_on_small_sheet)
    yield "Corrected by 60 labels: rate when not", unassigned_rate.estimate, true_unassigned_rate
    yield "Corrected by 60 labels: lift", subtract_rates(assigned_rate, unassigned_rate), true_lift

    # Stories with many yes verdicts have twice the inclusion probability.
    probability = np.where(np.bincount(STORY_INDICES, verdicts) > 12, 0.6, 0.3)
    labels = np.where((rng.random(STORY_COUNT) < probability)[STORY_INDICES], true_labels, np.nan)
    rate = estimate_ppi_rate(STORY_INDICES, verdicts, labels, 1 / probability[STORY_INDICES])
    true_overall_rate = 0.1 * true_assigned_rate + 0.9 * true_unassigned_rate
    yield "Corrected: unequal chances", rate.estimate, true_overall_rate

    rare_outcome = (rng.random(CHECK_COUNT) < expit(LOGITS["rare"] + story_effect)) * 1.0
    rate = estimate_rate(STORY_INDICES[::CHECKS_PER_STORY], rare_outcome[::CHECKS_PER_STORY])
    yield "A rate of 2% from 50 checks", rate.estimate, compute_true_rate("rare")

    kappa_columns = (STORY_INDICES, true_labels, verdicts, weights)
    yield "Kappa", estimate_kappa(*(column[is_labeled] for column in kappa_columns)), None


def simulate_preference_correlations(rng):
    """Categories affect both picks and rates. This confounding alone must not produce a link."""
    category_effect = rng.normal(0, 0.7, CATEGORY_INDICES.max() + 1)[CATEGORY_INDICES]
    shared_preference, independent_effect = rng.normal(0, 0.7, (2, CONSTRAINT_COUNT))
    preferences = rng.normal(0, 0.7, (WRITER_COUNT, CONSTRAINT_COUNT))
    pick_counts = rng.poisson(3 * np.exp(category_effect + shared_preference + preferences))
    check_counts = rng.poisson(10, CONSTRAINT_COUNT)

    def estimate_correlations(constraint_effect):
        yes_counts = rng.binomial(check_counts, expit(category_effect + constraint_effect - 2))
        outcome = np.where(check_counts, yes_counts / np.maximum(check_counts, 1), np.nan)
        own_correlation, *other_correlations = correlation.correlate_ranks(
            CATEGORY_INDICES, pick_counts, outcome
        )
        mean_other_correlation = correlation.average_correlations(other_correlations)
        difference = correlation.subtract_correlations(own_correlation, mean_other_correlation)
        return correlation.run_t_test(own_correlation)[0], correlation.run_t_test(difference)[0]

    own_interval, _ = estimate_correlations(independent_effect)
    yield "Link, null", own_interval, 0
    _, difference = estimate_correlations(shared_preference)
    yield "Own minus others', null", difference, 0
    own_interval, difference = estimate_correlations(preferences[0])
    yield "Link, planted", own_interval, None
    yield "Own minus others', planted", difference, None


def simulate_homogeneity(rng):
    """Two writers with different mean vectors, and one story each on the same premises."""
    noise = rng.normal(0, DIMENSION_COUNT**-0.5, (3, STORY_COUNT, DIMENSION_COUNT))
    vectors = noise[:2] + 0.6 * noise[2]
    vectors[0, :, 0] += 0.7
    vectors[1, :, :2] += 0.25
    vectors_a, vectors_b = vectors / np.linalg.norm(vectors, axis=2, keepdims=True)
    diagonal = np.eye(STORY_COUNT, dtype=bool)
    cosines = vectors_a @ vectors_a.T
    cross_cosines = vectors_a @ vectors_b.T
    differences = cosines - vectors_b @ vectors_b.T
    yield "Cosine within a writer", estimate_pair_mean(cosines, ~diagonal), None
    yield "Cosine between writers", estimate_pair_mean(cross_cosines, ~diagonal), None
    yield "Cosine between writers, same premise", estimate_pair_mean(cross_cosines, diagonal), None
    yield "Difference of two writers' cosines", estimate_pair_mean(differences, ~diagonal), None
    yield "Vendi score", estimate_vendi(vectors_a), None


def simulate_studies(study_count, rng):
    for _ in range(study_count):
        yield from simulate_rates(rng)
        yield from simulate_preference_correlations(rng)
        yield from simulate_homogeneity(rng)


def resample_ttcw(rows, judge_column, draw_count, rng):
    """Label LABELED_STORY_COUNT stories per draw, sampling both with and without replacement."""
    rows = rows.dropna(subset=judge_column)
    story_codes, story_ids = pd.factorize(rows["story_id"])
    story_count = len(story_ids)
    true_labels = rows["human"].to_numpy(float)
    all_verdicts = rows[judge_column].to_numpy(float)
    story_rows = [np.flatnonzero(story_codes == code) for code in range(story_count)]
    for _ in range(draw_count):
        samples = {
            "": rng.permutation(story_count),
            ", drawn anew": rng.integers(0, story_count, story_count),
        }
        for suffix, sample in samples.items():
            indices = np.concatenate([story_rows[code] for code in sample])
            story_indices = np.repeat(np.arange(story_count), np.bincount(story_codes)[sample])
            is_labeled = story_indices < LABELED_STORY_COUNT
            verdicts = all_verdicts[indices]
            labels = np.where(is_labeled, true_labels[indices], np.nan)
            columns = (verdicts, labels, np.ones(len(indices)))
            rates = {
                "Corrected": estimate_ppi_rate(story_indices, *columns),
                "Labels only": estimate_rate(story_indices[is_labeled], labels[is_labeled]),
                "Judge only": estimate_rate(story_indices, verdicts),
                "Corrected, ignoring stories": estimate_ppi_rate(np.arange(len(indices)), *columns),
            }
            for name, rate in rates.items():
                yield name + suffix, rate.estimate, true_labels.mean()


def compute_coverage(estimates):
    """One summary per name. A true value of None is replaced by the mean estimate."""
    estimates_by_name = defaultdict(list)
    true_values = {}
    for name, estimate, true_value in estimates:
        estimates_by_name[name].append(estimate)
        true_values[name] = true_value
    summaries = {}
    for name, replicates in estimates_by_name.items():
        values, lower_bounds, upper_bounds = np.array(replicates).T
        true_value = values.mean() if true_values[name] is None else true_values[name]
        coverage = np.mean((lower_bounds <= true_value) & (true_value <= upper_bounds))
        mean_width = np.nanmean(upper_bounds - lower_bounds)
        summaries[name] = CoverageSummary(true_value, values.mean(), coverage, mean_width)
    return summaries


def print_coverage(estimates):
    rows = [
        (name, f"{true_value:.3f}", f"{mean:.3f}", f"{coverage:.1%}", f"{width:.3f}")
        for name, (true_value, mean, coverage, width) in compute_coverage(estimates).items()
    ]
    click.echo(format_table(["figure", "truth", "mean", "coverage", "width"], rows))


@click.group()
def main():
    pass


@main.command("simulated")
@click.option("--studies", "study_count", default=3000)
def run_simulated(study_count):
    """Coverage in simulated studies. A null link's false positive rate is 1 minus its coverage."""
    print_coverage(simulate_studies(study_count, np.random.default_rng(0)))


@main.command("ttcw")
@click.argument("labels_path", metavar="LABELS", type=click.Path(exists=True))
@click.option("--draws", "draw_count", default=1000)
@click.option("--judge", "judge_column", default="gpt4")
def run_ttcw(labels_path, draw_count, judge_column):
    """LABELS has a row for each story and test, with story_id, human and the judge's column."""
    rows = pd.read_csv(labels_path)
    print_coverage(resample_ttcw(rows, judge_column, draw_count, np.random.default_rng(0)))


if __name__ == "__main__":
    main()
