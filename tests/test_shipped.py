"""End-to-end tests of the shipped offline studies and of a real study's bundle."""

import csv
import json
import re
import shutil
import tomllib
from collections import defaultdict
from importlib.util import find_spec

import pytest
import tomli_w

from storyprobe.paths import SEED_DIRECTORY
from storyprobe.pipeline.studies import load_study
from tests.workspace import ROOT, Workspace

pytestmark = pytest.mark.xdist_group("local")

STUDIES = {path.stem: load_study(path) for path in sorted(ROOT.glob("studies/*.toml"))}
OFFLINE_STUDIES = [
    study_name
    for study_name, study in STUDIES.items()
    if all(m.is_in_process for m in study.models)
]
# test_install.py and writing/test_docs.py run these at their full size.
FULL_SIZE_STUDIES = {"demo", "writing-demo", "writing-demo-preferences"}
REDUCED_STUDIES = [
    study_name for study_name in OFFLINE_STUDIES if study_name not in FULL_SIZE_STUDIES
]
MODULES_BY_PROVIDER = {"transformers": "torch", "embedding": "onnxruntime"}


def has_dependencies(study_name):
    return all(
        find_spec(MODULES_BY_PROVIDER.get(model.provider, "json"))
        for model in STUDIES[study_name].models
    )


def build_reduced_study(study_name):
    """Return the study with fewer runs and, for a real model, a shorter library."""
    settings = tomllib.loads((ROOT / f"studies/{study_name}.toml").read_text(encoding="utf-8"))
    uses_transformers = any(
        model.provider == "transformers" for model in STUDIES[study_name].models
    )
    for key in {"replications", "stage2_replications"} & set(settings):
        settings[key] = min(settings[key], 1 if uses_transformers else 4)
    if uses_transformers and settings["task"] == "selection":
        settings |= {"library": "short.csv", "k": 4}
    return settings | {"name": f"shipped-{study_name}"}


@pytest.fixture(scope="module")
def shipped_workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("shipped"))
    workspace.run("init")
    workspace.run("import", *ROOT.glob("tests/data/smollm2-*.zip"))
    with (SEED_DIRECTORY / "constraint_library.csv").open(encoding="utf-8") as file:
        rows = [[row["element"], row["category"], row["text"]] for row in csv.DictReader(file)]
    with (workspace.directory / "studies/short.csv").open(
        "w", encoding="utf-8", newline=""
    ) as file:
        csv.writer(file).writerows([["element", "category", "text"], *rows[::17]])
    for study_name in filter(has_dependencies, REDUCED_STUDIES):
        workspace.run(
            "run",
            workspace.write(
                f"studies/{study_name}.toml", tomli_w.dumps(build_reduced_study(study_name))
            ),
        )
    workspace.run("report", "real")
    return workspace


def test_demos_and_baseline_run_offline():
    assert {*FULL_SIZE_STUDIES, "real", "similarity-demo", "similarity-embedding"} <= set(
        OFFLINE_STUDIES
    )


@pytest.mark.parametrize("study_name", REDUCED_STUDIES)
def test_a_shipped_study_generates_its_report(shipped_workspace, study_name):
    if not has_dependencies(study_name):
        pytest.skip("requires an optional dependency")
    report_html = (shipped_workspace.directory / f"reports/shipped-{study_name}.html").read_text(
        encoding="utf-8"
    )
    assert all(model.name in report_html for model in STUDIES[study_name].models)
    query = f"select distinct status from calls where study = 'shipped-{study_name}'"
    statuses = {status for (status,) in shipped_workspace.sql(query)}
    assert "valid" in statuses and "pending" not in statuses
    assert STUDIES[study_name].is_synthetic or statuses == {"valid"}


def test_runs_with_decoder_bias_are_queryable_but_excluded_from_results(shipped_workspace):
    query = "select status, has_decoder_bias, count(*) from runs where study = 'real' group by all"
    assert shipped_workspace.sql(query) == [("valid", True, 210)]
    pick_count_query = (
        "select count(*) from selections inner join runs using (run_id) where study = 'real'"
    )
    assert shipped_workspace.sql(pick_count_query) == [(168 * 5 + 42 * 20,)]
    for table in ("element_rates", "category_rates", "constraint_tests", "condition_contrasts"):
        assert shipped_workspace.sql(f"from results.{table} where study = 'real'") == []
    report_html = (shipped_workspace.directory / "reports/real.html").read_text(encoding="utf-8")
    assert "supports no finding about preferences" in report_html
    assert "times as often" not in report_html


def test_runs_with_decoder_bias_are_not_resent(shipped_workspace):
    shutil.unpack_archive(
        ROOT / "tests/data/smollm2-study.zip", shipped_workspace.directory / "bundle"
    )
    study_path = shipped_workspace.directory / "bundle/study.toml"
    assert "Collected 0 new responses" in shipped_workspace.run("collect", study_path)
    study_path.write_text(study_path.read_text().replace("replications = 7", "replications = 8"))
    assert shipped_workspace.run("plan", study_path).count("will not be collected") == 2


def test_position_bias_matches_the_stored_bodies(shipped_workspace):
    with (SEED_DIRECTORY / "constraint_library.csv").open(encoding="utf-8") as file:
        ordinals_by_text = {row["text"]: n for n, row in enumerate(csv.DictReader(file), 1)}
    top_pick_flags = defaultdict(list)
    for model, options, body in shipped_workspace.sql(
        "select model, options, body from raw.attempts join raw.requests using (request_id)"
        " join raw.arms using (arm_id) where study = 'real'"
    ):
        picks = json.loads(json.loads(body)["choices"][0]["message"]["content"])["selections"]
        top_decile_options = options[: len(options) // 10]
        top_pick_flags[model, len(options)] += [
            ordinals_by_text[pick["constraint"]] in top_decile_options for pick in picks
        ]
    top_share_query = (
        "select model, list_length, top_share from results.position_tests where study = 'real'"
    )
    rows = shipped_workspace.sql(top_share_query)
    actual_shares = {(model, list_length): top_share for model, list_length, top_share in rows}
    expected_shares = {key: sum(flags) / len(flags) for key, flags in top_pick_flags.items()}
    assert actual_shares == pytest.approx(expected_shares)


def test_real_judge_lift_is_reported_with_its_position_bias(shipped_workspace):
    output = " ".join(shipped_workspace.run("stats", "stories").split())
    assert (
        "a lift of +6.8 points" in output
        and "yes to 100% of the constraints listed first" in output
    )
    assert not re.search(r"to \+1\.0[1-9]", output)


def test_documented_real_result_matches_its_bundle(workspace):
    workspace.run("import", ROOT / "tests/data/real-demo.zip")
    workspace.run("stats")
    assert workspace.sql("select status, count(*) from runs group by all") == [("valid", 24)]
    guide_text = (ROOT / "docs/guides/local-models.md").read_text(encoding="utf-8")
    rates = workspace.sql(
        "select element, rate_ratio, ci_low, ci_high from results.element_rates"
        " where estimand = 'averaged' and element != 'Event'"
    )
    assert len(rates) == 3
    for element, rate_ratio, ci_low, ci_high in rates:
        assert ci_low < 1 < ci_high
        assert re.search(
            rf"{element} against Event \| {rate_ratio:.2f} .*{ci_low:.2f} to {ci_high:.2f}",
            guide_text,
        )
    [(top_share,)] = workspace.sql("select top_share from results.position_tests")
    assert f"| {top_share:.0%} |" in guide_text
