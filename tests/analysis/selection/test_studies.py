"""End-to-end tests of typical and degenerate studies, from study files to results."""

import csv
import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control
from statsmodels.formula import api as smf

from storyprobe.pipeline.studies import load_plan
from storyprobe_analysis.errors import AnalysisError
from storyprobe_analysis.report import format_summary
from storyprobe_analysis.results import Results
from storyprobe_analysis.selection import power
from storyprobe_analysis.selection.data import SelectionData, read_view
from storyprobe_analysis.selection.task import ANALYSIS
from storyprobe_collectors.storage import warehouse
from tests.analysis.selection.reference import fit_run_level_gee
from tests.workspace import Workspace, chat_body

pytestmark = pytest.mark.xdist_group("statistics")

BASELINE_CONDITION = 'conditions = ["2-2"]\n'
ONE_INSTRUCTION = 'instructions = ["basic"]\n'
TWO_INSTRUCTIONS = 'instructions = ["basic", "quality"]\n'
NO_SIMULATED_ERRORS = "[simulation]\nbad_share = 0\nmessy_share = 0\n"
IRREGULAR_CATEGORIES = [
    ("It's <b>", "Même", 4),
    ("It's <b>", 'a "b" + c', 2),
    ("声", "Même", 7),
    ("声", "One", 1),
]
IRREGULAR_CATEGORIES += [("Lone", "Only", 3)]


def format_models(*names):
    return "".join(f'[[models]]\nname = "{name}"\nprovider = "simulated"\n' for name in names)


def format_library(categories):
    buffer = io.StringIO()
    rows = [
        (element, category)
        for element, category, constraint_count in categories
        for _ in range(constraint_count)
    ]
    constraints = [
        (*row, f"Use {'abcdefghijklmnopqrstuvwxyz'[i] * 9}.") for i, row in enumerate(rows)
    ]
    csv.writer(buffer, lineterminator="\n").writerows(
        [("element", "category", "text"), *constraints]
    )
    return buffer.getvalue()


TWO_MODELS = format_models("simulated-a", "simulated-b")
THREE_MODELS = format_models("simulated-a", "simulated-b", "simulated-c")
CUSTOM_LIBRARY = 'library = "irregular.csv"\nk_per_element = 2\n'
STUDIES = {
    "unbalanced": f"{TWO_INSTRUCTIONS}replications = 16\nstage2_replications = 40\n"
    f"[simulation]\nbad_share = 0.1\n{THREE_MODELS}",
    "balanced": f"{BASELINE_CONDITION}{TWO_INSTRUCTIONS}replications = 30\n"
    f"{NO_SIMULATED_ERRORS}{THREE_MODELS}",
    "irregular": f"{CUSTOM_LIBRARY}{TWO_INSTRUCTIONS}k = 5\nreplications = 25\n"
    f"{NO_SIMULATED_ERRORS}{TWO_MODELS}",
    "all-picked": f"{CUSTOM_LIBRARY}{TWO_INSTRUCTIONS}k = 17\nreplications = 5\n"
    f"{BASELINE_CONDITION}{NO_SIMULATED_ERRORS}{THREE_MODELS}",
    "one-group": f'library = "one.csv"\n{TWO_INSTRUCTIONS}k = 1\nk_per_element = 1\n'
    f"replications = 4\n{THREE_MODELS}",
    "one-run": f"{ONE_INSTRUCTION}replications = 1\n{NO_SIMULATED_ERRORS}",
    "tiny": f"{TWO_INSTRUCTIONS}k = 2\nreplications = 2\n"
    f"[simulation]\nbad_share = 0.4\n{THREE_MODELS}",
    "no-baseline": f'conditions = ["1-2", "3"]\n{ONE_INSTRUCTION}replications = 3\n',
    "positional": f"{BASELINE_CONDITION}{ONE_INSTRUCTION}replications = 30\n"
    f"{NO_SIMULATED_ERRORS}position_bias = {{simulated-b = 100}}\n{THREE_MODELS}",
}
PRICED_STUDY = f"""{BASELINE_CONDITION}{ONE_INSTRUCTION}k = 2
replications = 1293
[[models]]
name = "priced"
provider = "openai-compatible"
model = "some-model"
base_url = "http://127.0.0.1:9/v1"
price = {{input = 1, output = 2}}
"""


def store_appendix_h_responses(workspace):
    """Store 2,586 Cultural Context picks, with Appendix H's counts for three constraints."""
    plan = load_plan(workspace.write("real.toml", PRICED_STUDY))
    context_constraints = [
        constraint
        for constraint in plan.design.library.constraints
        if constraint.category == "Cultural Context"
    ]
    published_counts = {"Theatrical Order": 611, "Theistic": 45, "Unquestioned Precedent": 67}
    remaining_counts = iter([267, *[266] * 6])
    picks = [
        constraint.text
        for constraint in context_constraints
        for _ in range(published_counts.get(constraint.axes[0]["name"]) or next(remaining_counts))
    ]
    responses = []
    for replication, pick_pair in enumerate(zip(picks[:1293], picks[1293:], strict=True), 1):
        body = json.loads(chat_body(json.dumps([{"constraint": text} for text in pick_pair])))
        body["usage"] = {"prompt_tokens": 6_000, "completion_tokens": 2_000}
        responses.append((plan.build_request(plan.arms[0], str(replication)), json.dumps(body)))
    workspace.store(plan, responses)


@pytest.fixture(scope="module")
def analyzed_workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("statistics"))
    workspace.write("irregular.csv", format_library(IRREGULAR_CATEGORIES))
    workspace.write("one.csv", format_library([("Lone", "Only", 3)]))
    for name, text in STUDIES.items():
        workspace.run("collect", workspace.write(f"{name}.toml", text))
    workspace.store(load_plan(workspace.write("pending.toml", "replications = 2")), [])
    store_appendix_h_responses(workspace)
    workspace.output = workspace.run("stats")
    return workspace


@pytest.fixture
def db(analyzed_workspace, tmp_path):
    """A copy of the marts, which a test may modify."""
    with warehouse.connect(shutil.copy(analyzed_workspace.path, tmp_path / "copy.duckdb")) as db:
        yield db


def read_result_table(analyzed_workspace, table, study_name):
    return analyzed_workspace.frame(f"from results.{table} where study = '{study_name}'")


def compute_results(db, study_name):
    return Results(db, study_name, ANALYSIS)


def compute_frames(db, study_name):
    return compute_results(db, study_name).frames


def compute_frames_with_settings(db, study_name, **settings):
    patch = json.dumps({"analysis": settings})
    db.execute("update studies set definition = json_merge_patch(definition, ?)", [patch])
    return compute_frames(db, study_name)


def read_run_rows(analyzed_workspace, study_name, table, group_column, sql_condition="true"):
    return analyzed_workspace.frame(
        f"""select run_id, model, instruction, {group_column} as "group", picks, supply
        from {table} join runs using (run_id)
        where study = '{study_name}' and is_baseline and status = 'valid'
            and {sql_condition} order by all"""
    )


@pytest.mark.parametrize(
    ("study_name", "element", "baseline", "table_suffix"),
    [
        ("balanced", None, "Event", ""),
        ("unbalanced", None, "Event", ""),
        ("unbalanced", "Event", "Diffusion", ""),
        ("irregular", None, "It's <b>", ""),
        ("irregular", None, "It's <b>", "_exposure_only"),
        ("irregular", "声", "Même", ""),
    ],
)
def test_rates_match_run_level_gee(analyzed_workspace, study_name, element, baseline, table_suffix):
    if element:
        scope = "category"
        rows = read_run_rows(
            analyzed_workspace, study_name, "run_categories", scope, f"element = '{element}'"
        )
        actual_rates = read_result_table(analyzed_workspace, "category_rates", study_name).query(
            "element == @element"
        )
    else:
        scope = "element"
        actual_rates = read_result_table(
            analyzed_workspace, f"element_rates{table_suffix}", study_name
        )
        rows = read_run_rows(analyzed_workspace, study_name, "run_elements", scope)
    assert list(actual_rates[actual_rates[scope] == baseline]["rate_ratio"]) == [1, 1, 1]
    for estimand, estimand_rows in (
        actual_rates[actual_rates[scope] != baseline].sort_values(scope).groupby("estimand")
    ):
        fit = fit_run_level_gee(
            rows, baseline, estimand, normalize_by_constraint_count=not table_suffix
        )
        expected_values = np.column_stack([fit.params, fit.conf_int(), fit.bse, fit.pvalues])
        log_ratios = np.log(estimand_rows[["rate_ratio", "ci_low", "ci_high"]])
        actual_values = np.column_stack([log_ratios, estimand_rows[["std_error", "p_value"]]])
        np.testing.assert_allclose(
            actual_values, expected_values[1 : len(estimand_rows) + 1], atol=1e-6, rtol=0
        )
        assert set(estimand_rows["n_runs"]) == {fit.model.num_group}


def test_contrasts_and_dispersion_match_run_level_gee(analyzed_workspace):
    fit = fit_run_level_gee(
        read_run_rows(analyzed_workspace, "unbalanced", "run_elements", "element"),
        "Event",
        "reference_cell",
    )
    contrasts = read_result_table(analyzed_workspace, "element_contrasts", "unbalanced")
    row = contrasts.query("element == 'Style' and level_b == 'simulated-b'").iloc[0]
    terms = ["C(model)[T.simulated-b]", "group[T.Style]:C(model)[T.simulated-b]"]
    wald_test = fit.t_test(-fit.params.index.isin(terms).astype(float))
    assert np.log(row["rate_ratio"]) == pytest.approx(wald_test.effect[0], abs=1e-6)
    assert row["std_error"] == pytest.approx(wald_test.sd[0, 0], abs=1e-6)
    model_contrasts = contrasts.query("factor == 'model'")
    np.testing.assert_allclose(
        model_contrasts["q_value"], false_discovery_control(model_contrasts["p_value"])
    )

    diagnostics = read_result_table(analyzed_workspace, "composition_fits", "unbalanced").iloc[0]
    deviance = fit.model.family.deviance(fit.model.endog, fit.fittedvalues)
    assert diagnostics["pearson_dispersion"] == pytest.approx(
        (fit.resid_pearson**2).sum() / fit.df_resid
    )
    assert diagnostics["deviance_dispersion"] == pytest.approx(deviance / fit.df_resid)


@pytest.mark.parametrize("weighting", ["wls", "ols"])
@pytest.mark.parametrize(
    ("study_name", "category", "condition_a", "condition_b"),
    [
        ("unbalanced", "Motive", "1-2", "1-1"),
        ("unbalanced", "Motive", "3", "2-2"),
        ("irregular", "One", "2-2", "2-1"),
    ],
)
def test_condition_contrasts_match_unit_level_fit(
    analyzed_workspace, study_name, category, condition_a, condition_b, weighting
):
    units = analyzed_workspace.frame(
        f"""select model, instruction, (condition = '{condition_a}')::integer as first,
            sum(picks) as k, 100 * sum(picks) filter (category = '{category}') / k as share
        from run_categories join runs using (run_id)
        where study = '{study_name}' and stage = 1 and status = 'valid'
            and condition in ('{condition_a}', '{condition_b}')
        group by model, instruction, condition, replication
        having sum(supply) = (select max(n_offered) from runs where study = '{study_name}')"""
    )

    def fit_reference(extra_terms=""):
        weights = units["k"] if weighting == "wls" else 1
        model = smf.wls(f"share ~ first + model + instruction{extra_terms}", units, weights=weights)
        return model.fit(cov_type="cluster", cov_kwds={"groups": units.index})

    def read_contrast(table):
        rows = read_result_table(analyzed_workspace, table, study_name).set_index(
            ["contrast", "weighting", "category"]
        )
        return rows.sort_index().loc[[(f"{condition_a} vs {condition_b}", weighting, category)]]

    row = read_contrast("condition_contrasts").iloc[0]
    reference_fit = fit_reference()
    expected_values = [
        reference_fit.params["first"],
        reference_fit.bse["first"],
        reference_fit.pvalues["first"],
        len(units),
    ]
    assert list(row[["shift_pp", "std_error", "p_value", "n_units"]]) == pytest.approx(
        expected_values, abs=1e-6
    )
    for row in read_contrast("condition_heterogeneity").itertuples():
        reference_fit = fit_reference(f" + first:{row.factor}")
        terms = np.eye(len(reference_fit.params))[reference_fit.params.index.str.contains(":")]
        assert row.statistic == pytest.approx(reference_fit.wald_test(terms, scalar=True).statistic)


def test_constraint_tests_store_pick_counts_and_both_q_values(analyzed_workspace, db):
    tests = read_result_table(analyzed_workspace, "constraint_tests", "unbalanced")
    expected_counts = analyzed_workspace.sql(
        """select model, instruction, constraint_id, count(*)
        from selections join runs using (run_id)
        where study = 'unbalanced' and stage = 2 and status = 'valid' group by all"""
    )
    picked_rows = tests.query("observed > 0")[["model", "instruction", "constraint_id", "observed"]]
    assert set(picked_rows.itertuples(index=False, name=None)) == set(expected_counts)
    assert len(tests) == 6 * 200
    np.testing.assert_allclose(tests["q_study"], false_discovery_control(tests["p_two_sided"]))
    p_value_groups = tests.groupby(["model", "instruction", "category"])["p_two_sided"]
    np.testing.assert_allclose(tests["q_value"], p_value_groups.transform(false_discovery_control))
    assert list(tests["is_significant"]) == list(tests["q_study"] <= 0.1)

    settings = {"constraint_test": "monte_carlo", "q_rule": "paper"}
    monte_carlo_tests = compute_frames_with_settings(db, "unbalanced", **settings)[
        "constraint_tests"
    ]
    np.testing.assert_allclose(monte_carlo_tests["p_two_sided"], tests["p_two_sided"], atol=0.05)
    assert monte_carlo_tests["p_over"].min() == 1 / 2_001
    assert list(monte_carlo_tests["is_significant"]) == list(monte_carlo_tests["q_value"] <= 0.1)
    irregular_tests = read_result_table(analyzed_workspace, "constraint_tests", "irregular")
    assert set(irregular_tests.query("is_degenerate")["category"]) == {"One"}


def test_axis_ratios_match_paper_appendix_h(analyzed_workspace):
    ratios = (
        read_result_table(analyzed_workspace, "axis_baseline", "real")
        .set_index("axis")["obs_exp"]
        .round(2)
    )
    published_axes = ["Theatrical Order", "Theistic", "Unquestioned Precedent"]
    assert list(ratios[published_axes]) == [2.36, 0.18, 0.26]


def test_results_are_independent_of_row_order_and_thread_count(db):
    expected_tables = compute_frames(db, "unbalanced")
    db.execute("set threads = 1")
    for table in ("runs", "selections", "run_categories", "constraint_counts", "axis_counts"):
        db.execute(f"create or replace table {table} as from {table} order by random()")
    for name, table in compute_frames(db, "unbalanced").items():
        pd.testing.assert_frame_equal(table, expected_tables[name], check_exact=True)


def test_averaged_results_are_independent_of_model_names_and_order(db):
    original_tables = compute_frames(db, "unbalanced")
    for table in ("runs", "constraint_counts", "axis_counts"):
        db.execute(f"update {table} set model = 'z' where model = 'simulated-a'")
    definition_patch = {"models": [{"name": name} for name in ("simulated-c", "z", "simulated-b")]}
    db.execute(
        "update studies set definition = json_merge_patch(definition, ?)",
        [json.dumps(definition_patch)],
    )
    renamed_tables = compute_frames(db, "unbalanced")
    for name in ("element_rates", "category_rates", "sensitivity"):
        original_rows, renamed_rows = (
            tables[name].query("estimand == 'averaged'")
            for tables in (original_tables, renamed_tables)
        )
        pd.testing.assert_frame_equal(original_rows, renamed_rows, rtol=1e-9)
        assert not np.allclose(
            original_tables[name]["rate_ratio"], renamed_tables[name]["rate_ratio"]
        )


def test_settings_select_baselines_reference_cell_and_correlation(db):
    tables = compute_frames_with_settings(
        db,
        "balanced",
        baseline_element="Style",
        baseline_categories={"Event": "Disruption"},
        reference_model="simulated-c",
        reference_instruction="quality",
    )
    rates = tables["element_rates"].query("estimand == 'reference_cell'")
    cell_rates = tables["element_cell_rates"].query(
        "model == 'simulated-c' and instruction == 'quality'"
    )
    np.testing.assert_allclose(rates["rate_ratio"], cell_rates["rate_ratio"])
    assert list(rates.query("rate_ratio == 1")["element"]) == ["Style"]
    expected_baselines = {
        "Disruption",
        "Narrative Perspective",
        "Cultural Identity",
        "Cultural Context",
    }
    assert set(tables["category_rates"]["baseline"]) == expected_baselines

    fits = compute_frames_with_settings(db, "balanced", working_correlation="paper")[
        "composition_fits"
    ]
    assert list(fits.query("working_correlation == 'independence'")["element"]) == ["Style"]
    assert -1 / 3 < fits["correlation"][0] < -0.25


@pytest.mark.parametrize(
    "settings",
    [
        {"reference_model": "invalid"},
        {"reference_instruction": "invalid"},
        {"baseline_element": "invalid"},
        {"baseline_categories": {"invalid": "Motive"}},
        {"baseline_categories": {"Event": "invalid"}},
    ],
)
def test_unknown_setting_value_raises_analysis_error(db, settings):
    with pytest.raises(AnalysisError, match=f"{next(iter(settings))}: 'invalid'"):
        compute_frames_with_settings(db, "balanced", **settings)


@pytest.mark.parametrize(
    ("study_name", "expected_note"),
    [
        ("pending", "need valid runs of condition 2-2"),
        ("no-baseline", "need valid runs of condition 2-2"),
        ("one-run", "too few runs"),
        ("tiny", "not estimable"),
        ("one-group", "has one element"),
        ("all-picked", "do not vary"),
        ("irregular", "no axes"),
        ("real", "No run picked from 'Event'"),
    ],
)
def test_degenerate_studies_produce_notes_and_valid_tables(db, study_name, expected_note):
    study_results = compute_results(db, study_name)
    tables = study_results.frames
    reference_tables = compute_frames(db, "one-run")
    assert list(tables) == list(reference_tables)
    assert expected_note in " ".join(format_summary(study_results).split())
    for name, table in tables.items():
        assert table.dtypes.equals(reference_tables[name].dtypes)
        assert not np.isinf(table.select_dtypes("float64")).any(axis=None)
        assert not table.duplicated().any()
    if study_name in ("one-run", "all-picked"):
        assert tables["element_rates"]["p_value"].isna().all()


def test_exchangeable_fits_of_degenerate_studies_produce_notes(db):
    for study_name in ("one-run", "tiny", "one-group", "all-picked"):
        rates = compute_frames_with_settings(db, study_name, working_correlation="exchangeable")[
            "element_rates"
        ]
        assert rates.query("element != baseline and p_value.isna()")["note"].notna().all()


def test_share_fixed_by_quota_has_no_p_value(analyzed_workspace):
    rows = read_result_table(analyzed_workspace, "condition_contrasts", "irregular").query(
        "contrast == '3 vs 1-2'"
    )
    assert set(rows[rows["p_value"].isna()]["category"]) == {"Only"}


def test_exclusion_counts_sum_to_planned_runs(analyzed_workspace):
    exclusion_groups = (
        read_result_table(analyzed_workspace, "exclusions", "unbalanced")
        .fillna("")
        .groupby(["sample", "element"])
    )
    planned_counts = {
        "composition": 6 * 40,
        "conditions": 6 * 16 * 11,
        "position": 6 * (16 * 10 + 40),
    }
    totals = exclusion_groups["n_runs"].sum()
    assert {sample: totals[sample, ""] for sample in planned_counts} == planned_counts
    status_counts = dict(
        analyzed_workspace.sql(
            "select status, count(*) from runs where study = 'unbalanced' and stage = 2 group by 1"
        )
    )
    assert set(totals["categories"]) == {status_counts["valid"]}
    run_counts = (
        read_result_table(analyzed_workspace, "sensitivity", "unbalanced")
        .groupby("sample")["n_runs"]
        .first()
    )
    matched_run_count = (
        status_counts["valid"] + status_counts["wrong_count"] + status_counts["duplicate_pick"]
    )
    assert run_counts["with_off_budget"] == matched_run_count
    assert (
        run_counts["with_off_budget_and_partly_matched"]
        == matched_run_count + status_counts["unmatched_pick"]
    )


def test_retried_and_unordered_runs_are_excluded_from_affected_samples(db):
    db.execute("update runs set answer_number = 2 where replication > 20")
    db.execute("update selections set list_position = null where run_id like '%-1'")
    tables = compute_frames(db, "balanced")
    assert set(tables["sensitivity"].query("sample == 'first_attempts'")["n_runs"]) == {6 * 20}
    assert set(tables["position_tests"]["n_runs"]) == {2 * 29}
    assert tables["exclusions"].query("cause == 'unknown_order'")["n_runs"].sum() == 6


def test_position_biased_model_is_flagged_and_has_low_reliability(analyzed_workspace):
    tests = read_result_table(analyzed_workspace, "position_tests", "positional").set_index("model")
    assert list(tests.index[tests["is_biased"]]) == ["simulated-b"]
    assert tests["top_share"]["simulated-b"] > 0.85
    reliability = read_result_table(analyzed_workspace, "reliability", "positional").query(
        "scope == 'constraint'"
    )
    assert list(reliability["spearman_brown"] > 0.35) == [True, False, True]
    assert (
        "Warning: simulated-b chooses by position"
        in analyzed_workspace.output.split("Study positional")[1].split("Study no-baseline")[0]
    )


def test_power_from_stated_rates(workspace):
    assert workspace.run("power").startswith("95 valid runs")
    output = workspace.run("power", "--picks", 0.6201, "--ratio", 1.5, "--cost-per-run", 0.5)
    assert output.startswith("154 valid runs")
    assert "$77.00" in output
    assert "no difference" in workspace.run("power", "--ratio", 1, code=1)


def test_power_from_pilot_study(analyzed_workspace):
    [(picks_per_run,)] = analyzed_workspace.sql(
        """select quantile_cont(mean, 0.2) from (select avg(picks) as mean
        from run_elements join runs using (run_id) where study = 'balanced'
        group by model, instruction, element)"""
    )
    run_count = int(np.ceil(2 * 2.801585**2 / (picks_per_run * np.log(1.2) ** 2)))
    output = analyzed_workspace.run("power", "balanced", "--dispersion", 1, "--cost-per-run", 0.5)
    row = next(line for line in output.splitlines() if line.startswith("element"))
    assert row.split()[-3:] == [str(run_count), str(run_count), f"${run_count * 6 * 0.5:.2f}"]
    assert "not estimable" in analyzed_workspace.run("power", "real")
    assert "two valid runs" in analyzed_workspace.run("power", "pending", code=1)


def test_pilot_cost_is_computed_from_attempts(db):
    models = read_view(SelectionData(db, "real"), "int_pilot_models")
    assert power.plan_replications(models, 100) == (100, pytest.approx(100 * 0.01))
    assert power.plan_replications(models.assign(valid_share=0.8), 100)[0] == 125
    db.execute("update attempts set cost_usd = null")
    models = read_view(SelectionData(db, "real"), "int_pilot_models")
    assert np.isnan(power.plan_replications(models, 100)[1])


def test_compare_detects_changed_model_but_not_rerun(analyzed_workspace):
    assert "\n0 of " in analyzed_workspace.run("compare", "balanced", "unbalanced")
    output = analyzed_workspace.run("compare", "balanced", "positional", "--format", "csv")
    rows = pd.read_csv(io.StringIO(output[output.index("model_a,") :]))
    changed_rows = rows.query("q_value < 0.01").dropna(subset="model_a")
    assert set(changed_rows["model_a"]) == {"simulated-b"}
    assert rows["is_synthetic"].all()
    assert "90 with no counterpart" in output
    assert "SIMULATED" in analyzed_workspace.run(
        "compare", "irregular", "--models", "simulated-a", "simulated-b"
    )


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("balanced", "select the same runs"),
        ("balanced real", "simulated and the other real"),
        ("balanced irregular", "same ids"),
        ("balanced pending", "no valid baseline runs"),
        ("balanced one-run", "share no model"),
        ("balanced --models simulated-a invalid", "'invalid'"),
    ],
)
def test_compare_rejects_incompatible_inputs(analyzed_workspace, arguments, expected_message):
    assert expected_message in analyzed_workspace.run("compare", *arguments.split(), code=1)
