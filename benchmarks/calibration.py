"""Coverage and error rates of the selection statistics, in simulations with known parameters.

    python benchmarks/calibration.py [--studies 2000] [--models 6] [--runs 160] [--questions]

Each study draws new models with different preferences. Picks are passed directly to the estimators.
"""

from collections import defaultdict
from itertools import combinations

import click
import numpy as np
from tqdm import trange

from storyprobe.io.library import load_library
from storyprobe.tasks.selection.config import SelectionConfig
from storyprobe.tasks.selection.true_weights import compute_weights
from storyprobe_analysis.estimators import gee
from storyprobe_analysis.estimators.adjusted import fit_ratios
from storyprobe_analysis.estimators.inference import compare_ratios, compute_q_values
from storyprobe_analysis.estimators.sample import Sample, sum_by_group
from storyprobe_analysis.selection import compare, conditions, constraints, profiles
from storyprobe_analysis.selection.position import run_position_test
from storyprobe_analysis.text import format_table

LIBRARY = load_library()
ELEMENT_COUNT = 4
CATEGORY_COUNT = 20
LIBRARY_SIZE = 200
K = 20
INSTRUCTION_COUNT = 3
STAGE_1_RUNS = 30
FOLD_COUNT = 20
CATEGORY_INDEX = np.arange(LIBRARY_SIZE) * CATEGORY_COUNT // LIBRARY_SIZE
ELEMENT_INDEX = np.arange(LIBRARY_SIZE) * ELEMENT_COUNT // LIBRARY_SIZE
STYLE_INDEX = list(LIBRARY.elements).index("Style")
WORD_COUNTS = np.array([len(item.text.split()) for item in LIBRARY.constraints])


def draw_picks(weights, budget, rng):
    """Systematic sampling in a random order: inclusion probabilities are proportional to weight."""
    order = rng.random(weights.shape).argsort(axis=1)
    cumulative_weights = np.take_along_axis(weights, order, axis=1).cumsum(axis=1)
    cumulative_weights *= np.reshape(budget, (-1, 1)) / cumulative_weights[:, -1:]
    offsets = rng.random((len(weights), 1))
    pick_counts = np.diff(np.floor(cumulative_weights + offsets), axis=1, prepend=0)
    picks = np.empty(weights.shape, np.int64)
    np.put_along_axis(picks, order, pick_counts, axis=1)
    return picks


def sum_column_groups(values, group_count):
    return values.reshape(len(values), group_count, -1).sum(axis=2)


def compute_coverage(columns, true_value):
    """Whether each non-missing interval contains `true_value`."""
    low, high, true_value = np.broadcast_arrays(columns["ci_low"], columns["ci_high"], true_value)
    return ((low <= true_value) & (true_value <= high))[~np.isnan(low)]


def check_rates(scope, sample, weights):
    fit = gee.fit_independent(sample, 0)
    pooled_fit = gee.fit_pooled(sample, 0)
    ones = np.ones(weights.shape[1])
    log_shares = np.log(weights / weights.sum(axis=1, keepdims=True))
    ratios = fit.estimate_ratios(fit.design.mean(axis=0, keepdims=True), ones)
    true_ratios = np.exp((log_shares - log_shares[:, :1]).mean(axis=0))[:, None]
    yield f"Coverage, {scope} ratios, averaged", compute_coverage(ratios, true_ratios)
    yield f"Bias, {scope} ratios, averaged", np.log(ratios["estimate"] / true_ratios)[1:, 0]
    totals = weights.sum(axis=0)[:, None]
    ratios = pooled_fit.estimate_ratios(pooled_fit.design, ones)
    yield f"Coverage, {scope} ratios, pooled", compute_coverage(ratios, totals / totals[0])
    ratios = fit.estimate_ratios(fit.design[:1], ones)
    true_ratios = np.exp(log_shares[0] - log_shares[0, 0])[:, None]
    yield f"Coverage, {scope} ratios, reference cell", compute_coverage(ratios, true_ratios)
    for factor, axis in (("model", 1), ("instruction", 0)):
        means, true_means = (
            x.reshape(len(sample.models), INSTRUCTION_COUNT, -1).mean(axis)
            for x in (fit.design, log_shares)
        )
        a, b = np.array(list(combinations(range(len(means)), 2))).T
        contrasts = fit.estimate_rates(means[a] - means[b], ones)
        true_ratios = np.exp(true_means[a] - true_means[b]).T
        yield f"Coverage, {scope} contrasts of {factor}s", compute_coverage(contrasts, true_ratios)


def check_constraints(sample, picks):
    counts = sum_column_groups(picks.T, sample.cell_indices.max() + 1).T
    compute_null = constraints.compute_exact_null
    tests = constraints.run_cell_tests(sample, counts, CATEGORY_INDEX, compute_null)
    yield "Null, constraint tests with p <= 0.05", tests["p_two_sided"] <= 0.05
    yield "Null, studies with any q_study <= 0.10", (tests["q_study"] <= 0.1).any()
    yield "Null, studies with any q_value <= 0.10", (tests["q_value"] <= 0.1).any()


def check_conditions(weights, rng):
    # Elements get equal weights, because a quota would otherwise change the true shares.
    by_element = weights.reshape(len(weights), ELEMENT_COUNT, -1)
    by_element = np.repeat(by_element / by_element.sum(axis=2, keepdims=True), STAGE_1_RUNS, axis=0)
    unit_count = len(by_element)
    element_rows = by_element.reshape(unit_count * ELEMENT_COUNT, -1)
    library_rows = by_element.reshape(unit_count, LIBRARY_SIZE)
    picks = {
        "1-1": draw_picks(element_rows, rng.integers(2, 9, len(element_rows)), rng),
        "1-2": draw_picks(element_rows, K // ELEMENT_COUNT, rng),
        "2-1": draw_picks(library_rows, rng.integers(8, 33, unit_count), rng),
        "2-2": draw_picks(library_rows, K, rng),
        "3": draw_picks(element_rows, K // ELEMENT_COUNT, rng),
    }
    levels = np.divmod(np.tile(np.arange(unit_count) // STAGE_1_RUNS, 2), INSTRUCTION_COUNT)
    units = np.column_stack([np.arange(2 * unit_count) < unit_count, *levels])
    for pair in conditions.PLANNED_CONTRASTS:
        pair_picks = np.vstack([picks[key].reshape(unit_count, LIBRARY_SIZE) for key in pair])
        counts = sum_column_groups(pair_picks, CATEGORY_COUNT)
        regression = conditions.build_regressions(units, counts)["wls"]
        name = " vs ".join(pair)
        p = regression.estimate_shift()["p_value"]
        yield f"Null, {name}, shifts with p < 0.05", p < 0.05
        yield f"Null, {name}, studies with any q < 0.05", (compute_q_values(p) < 0.05).any()
        for factor in ("model", "instruction"):
            p = regression.run_heterogeneity_test(factor)["p_value"]
            yield f"Null, heterogeneity by {factor} with p < 0.05", p < 0.05


def check_position(weights, rng):
    """One model's runs. A bias of 10% makes the first position 1.1 times as likely as the last."""
    shuffled_weights = rng.permuted(weights, axis=1)
    for bias in (0, 0.1, 0.2):
        position_weights = (1 + bias) ** -np.linspace(0, 1, LIBRARY_SIZE)
        picks = draw_picks(shuffled_weights * position_weights, K, rng)
        p = run_position_test(picks.sum(axis=0), len(picks) * K * (LIBRARY_SIZE - K))["p_value"]
        yield f"Position test with p < 0.05, lean of {bias:.0%}", p < 0.05


def check_profiles(weights, picks):
    cells = picks.reshape(len(weights), -1, LIBRARY_SIZE)[: 2 * INSTRUCTION_COUNT]
    fold_index = np.arange(cells.shape[1]) % FOLD_COUNT
    folds = [sum_by_group(fold_index, cell, fold_index.max() + 1) for cell in cells]
    shares = weights[: len(cells)] / weights[: len(cells)].sum(axis=1, keepdims=True)
    for counts, share in zip(folds, shares, strict=True):
        diversity = profiles.estimate_diversity(counts, K)
        yield "Coverage, diversity", compute_coverage(diversity, 1 / (share @ share))
    if len(folds[0]) >= profiles.MIN_FOLDS:
        a, b = (
            profiles.compute_fold_lifts(model_folds, np.arange(LIBRARY_SIZE))
            for model_folds in (folds[:3], folds[3:])
        )
        difference = LIBRARY_SIZE * (shares[:3] - shares[3:]).mean(axis=0)
        distance = profiles.estimate_distance(a - b)
        yield "Coverage, distances", compute_coverage(distance, np.sqrt((difference**2).mean()))


def check_comparison(picks, cell_count):
    """Compare one model's even-numbered runs with its odd-numbered runs."""
    group_picks = [sum_column_groups(picks, count) for count in (ELEMENT_COUNT, CATEGORY_COUNT)]
    item_picks = np.hstack([*group_picks, picks])
    pairs = [
        [compare.Moments(len(x), K, x.sum(0), (x**2).sum(0)) for x in (cell[::2], cell[1::2])]
        for cell in np.split(item_picks, cell_count)[:INSTRUCTION_COUNT]
    ]
    q = compute_q_values(compare.estimate_share_change(pairs)["p_value"])
    yield "Null, comparisons with any q < 0.05", (q < 0.05).any()


def estimate_average_ratios(picks, model_count):
    """The averaged element ratios. The rows of `picks` are sorted by cell."""
    cell_index = np.arange(len(picks)) * model_count * INSTRUCTION_COUNT // len(picks)
    names = [""] * model_count, [""] * INSTRUCTION_COUNT
    level_indices = np.divmod(cell_index, INSTRUCTION_COUNT)
    sample = Sample(*names, *level_indices, sum_column_groups(picks, ELEMENT_COUNT))
    fit = gee.fit_independent(sample, 0)
    ratios = fit.estimate_ratios(fit.design.mean(axis=0, keepdims=True), np.ones(ELEMENT_COUNT))
    return {key: values[1:, 0] for key, values in ratios.items()}


def split_folds(picks, runs_per_cell):
    cells = picks.reshape(-1, runs_per_cell, LIBRARY_SIZE)
    fold_index = np.arange(runs_per_cell) % FOLD_COUNT
    return [sum_by_group(fold_index, cell, min(runs_per_cell, FOLD_COUNT)) for cell in cells]


def simulate_robustness(seed, model_count, runs_per_cell):
    """Each study draws new constraints, so coverage requires constraint-level intervals."""
    rng = np.random.default_rng(seed)
    shape = (model_count * INSTRUCTION_COUNT * runs_per_cell, 1)
    preference = rng.lognormal(0, 0.4, LIBRARY_SIZE)
    true_ratios = np.array([1, 1.67, 1.1, 1.05])
    picks = draw_picks(np.tile(preference * true_ratios[ELEMENT_INDEX], shape), K, rng)
    default_ratios = estimate_average_ratios(picks, model_count)
    log_length = np.log2(WORD_COUNTS)[:, None]
    cells = split_folds(picks, runs_per_cell)
    raw_ratios = fit_ratios(cells, ELEMENT_INDEX, 0, log_length[:, :0]).ratios
    coverage = compute_coverage(default_ratios, true_ratios[1:])
    yield "Coverage in general, the headline's interval", coverage
    yield "Coverage in general, unadjusted", compute_coverage(raw_ratios, true_ratios)[1:]

    # One ratio is unchanged, one is moved to the margin, and one exceeds it.
    change = np.array([1, 1, 1.1, 1.3])
    variant_weights = np.tile(preference * (true_ratios * change)[ELEMENT_INDEX], shape)
    variant_ratios = estimate_average_ratios(draw_picks(variant_weights, K, rng), model_count)
    change_estimates = compare_ratios(variant_ratios, default_ratios, 10)
    yield "Coverage, ratios to the default", compute_coverage(change_estimates, change[1:])
    for factor, verdict in zip(change[1:], change_estimates["verdict"], strict=True):
        for name in ("holds", "differs"):
            yield f"Variant at {factor:g} times the default, {name}", verdict == name

    # Each run has its own element preferences, as the runs of small real models do.
    run_preferences = rng.dirichlet(np.ones(ELEMENT_COUNT), shape[0])[:, ELEMENT_INDEX]
    picks = draw_picks(preference * run_preferences, K // 4, rng)
    cells = [folds[:4] for folds in split_folds(picks, runs_per_cell)]
    raw_ratios = fit_ratios(cells, ELEMENT_INDEX, 0, log_length[:, :0]).ratios
    yield "Coverage in general, runs that lean", compute_coverage(raw_ratios, 1)[1:]

    picks = draw_picks(np.tile(preference / WORD_COUNTS**0.5, shape), K, rng)
    cells = split_folds(picks, runs_per_cell)
    raw_fit, fit = (fit_ratios(cells, ELEMENT_INDEX, 0, x) for x in (log_length[:, :0], log_length))
    yield "Short text, Style's ratio, unadjusted", raw_fit.ratios["estimate"][STYLE_INDEX]
    yield "Short text, Style's ratio, adjusted", fit.ratios["estimate"][STYLE_INDEX]
    yield "Short text, coverage of 1, adjusted", compute_coverage(fit.ratios, 1)[1:]
    yield "Short text, coverage of the effect of length", compute_coverage(fit.effects, 0.5**0.5)


def simulate_study(seed, model_count, runs_per_cell):
    rng = np.random.default_rng(seed)
    names = [f"m{i}" for i in range(model_count)]
    study = SelectionConfig(
        name="calibration",
        seed=seed,
        models=[{"name": name} for name in names],
        simulation={"constraint_spread": 0},
    )
    true_weights = np.array(list(compute_weights(study, LIBRARY).values()))
    # The constraint tests' null: a category's constraints have equal weights.
    weights = sum_column_groups(true_weights, CATEGORY_COUNT)[:, CATEGORY_INDEX]
    run_weights = np.repeat(weights, runs_per_cell, axis=0)
    picks = draw_picks(run_weights, K, rng)
    levels = np.divmod(np.arange(len(picks)) // runs_per_cell, INSTRUCTION_COUNT)
    sample = Sample(names, study.instructions, *levels, sum_column_groups(picks, CATEGORY_COUNT))
    elements = sample.with_picks(sum_column_groups(picks, ELEMENT_COUNT))
    yield from check_rates("element", elements, sum_column_groups(weights, ELEMENT_COUNT))
    for columns in np.arange(CATEGORY_COUNT).reshape(ELEMENT_COUNT, -1):
        category_sample = sample.with_picks(sample.picks[:, columns])
        category_weights = sum_column_groups(weights, CATEGORY_COUNT)[:, columns]
        yield from check_rates("category", category_sample, category_weights)
    yield from check_constraints(sample, picks)
    yield from check_conditions(weights, rng)
    yield from check_position(run_weights[: INSTRUCTION_COUNT * runs_per_cell], rng)
    yield from check_profiles(weights, picks)
    yield from check_comparison(picks, len(weights))


def run_calibration(study_count, model_count, runs_per_cell, simulate=simulate_study):
    outcomes = defaultdict(list)
    for seed in trange(study_count, disable=None):
        for name, values in simulate(seed, model_count, runs_per_cell):
            outcomes[name].append(np.ravel(values))
    return {name: np.concatenate(values) for name, values in sorted(outcomes.items())}


@click.command(help=__doc__)
@click.option("--studies", "study_count", default=2_000, type=click.IntRange(1))
@click.option("--models", "model_count", default=6, type=click.IntRange(2))
@click.option("--runs", "runs_per_cell", default=160, type=click.IntRange(2), help="Runs per cell.")
@click.option("--questions", "is_robustness", is_flag=True, help="Adjusted and variant ratios.")
def main(study_count, model_count, runs_per_cell, is_robustness):
    simulate = simulate_robustness if is_robustness else simulate_study
    outcomes = run_calibration(study_count, model_count, runs_per_cell, simulate)
    rows = [(name, f"{np.nanmean(x):.2%}", len(x)) for name, x in outcomes.items() if len(x)]
    click.echo(format_table(["Measure", "Rate", "Cases"], rows))


if __name__ == "__main__":
    main()
