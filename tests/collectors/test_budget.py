"""The spending cap, and the cost output of `plan`, `status` and `bill`."""

import re
import subprocess
import sys

import pytest

from tests.collectors.helpers import format_paid_model_table, sum_charged_usd, write_study
from tests.servers import ModelResponse, RawResponse, build_valid_selection
from tests.workspace import ROOT

# At `PRICE`, this response costs $0.01, and its request reserves slightly less than $0.03.
ONE_CENT_RESPONSE = ModelResponse("[]", input_tokens=2000, output_tokens=800, delay_seconds=0.01)


def parse_cost_range(plan_output):
    match = re.search(r"pending requests: \$([\d.]+) to \$([\d.]+\d)", plan_output)
    return [float(amount) for amount in match.groups()]


@pytest.mark.parametrize("output_tokens", [800, 2000])
def test_budget_is_enforced_at_concurrency_64(workspace, server, stub_parser, output_tokens):
    def build_response(call):
        # The requests after the first validity check are delayed, to reach maximum concurrency.
        delay_seconds = 1 if 8 < len(server.calls) <= 8 + 64 else 0
        return ModelResponse(
            "[]", input_tokens=2000, output_tokens=output_tokens, delay_seconds=delay_seconds
        )

    server.respond = build_response
    response_usd = (2000 + 10 * output_tokens) / 1e6
    model_table = format_paid_model_table(server, concurrency=64)
    for budget_usd in (2.5, 2.5, 3):
        study_path = write_study(workspace, model_table, replications=200, budget_usd=budget_usd)
        assert "Raise budget_usd" in workspace.run("collect", study_path, code=1)
        assert budget_usd - 0.03 < len(server.calls) * response_usd <= budget_usd
        assert sum_charged_usd(workspace) == pytest.approx(len(server.calls) * response_usd)
    assert server.max_in_flight_count > 32
    request_counts = [
        request_count
        for (request_count,) in workspace.sql("select count(*) from raw.requests group by arm_id")
    ]
    assert max(request_counts) - min(request_counts) <= 2


@pytest.mark.parametrize(
    ("fault", "is_charged"),
    [
        (RawResponse(), True),
        (RawResponse(504), True),
        (RawResponse(200, "<html>"), True),
        (RawResponse(200, {"choices": [{"message": {"content": "No usage."}}]}), True),
        (RawResponse(429), False),
        (RawResponse(500), False),
    ],
)
def test_attempt_of_unknown_cost_is_charged_its_reservation(workspace, server, fault, is_charged):
    server.respond = lambda call: fault if len(server.calls) == 1 else ONE_CENT_RESPONSE
    study_path = write_study(
        workspace, format_paid_model_table(server, concurrency=1), replications=1
    )
    workspace.run("collect", study_path, "-y")
    [(charged_usd, reserved_usd)] = workspace.sql(
        "select charged_usd, reserved_usd from raw.attempts join raw.intents using (attempt_id)"
        " order by started_at limit 1"
    )
    assert reserved_usd > 0.02
    assert charged_usd == (reserved_usd if is_charged else 0)


def test_output_above_limit_increases_reservation_after_restart(workspace, server):
    """The second collection also runs a real validity check."""
    server.respond = lambda call: ModelResponse(build_valid_selection(call), output_tokens=20_000)
    model_table = format_paid_model_table(
        server, provider="qwen", max_output_tokens=100, concurrency=64
    )
    study_path = write_study(workspace, model_table, replications=1, budget_usd=2)
    assert re.search("20,000 output tokens.* limit of 100", workspace.run("collect", study_path))
    workspace.run(
        "collect", write_study(workspace, model_table, replications=50, budget_usd=2), code=1
    )
    assert 1.7 < sum_charged_usd(workspace) <= 2


def test_bill_replaces_presumed_spending(workspace, server):
    server.respond = lambda call: RawResponse(502) if len(server.calls) <= 4 else ONE_CENT_RESPONSE
    study_path = write_study(
        workspace, format_paid_model_table(server, concurrency=1), budget_usd=0.14
    )
    output = workspace.run("collect", study_path, code=1)
    assert re.search(r"\$0\.11 .*presumed", output)
    assert "storyprobe bill s USD" in output
    assert len(server.calls) == 5

    workspace.run("bill", "s", 0.5)
    assert "Spent: $0.50 of" in workspace.run("status")
    assert "presumed" not in workspace.run("collect", study_path, code=1)
    # The latest bill applies, and later attempts are added to it.
    workspace.run("bill", study_path, 0.04)
    assert "Collected 7 new" in workspace.run("collect", study_path)
    output = workspace.run("status")
    assert "Spent: $0.11 of" in output
    assert "no reported cost" not in output

    assert "[y/N]" in workspace.run("bill", "s", 0.02, input="n\n", code=1)
    assert "not nan" in workspace.run("bill", "s", "nan", code=1)
    assert "Did you mean 's'?" in workspace.run("bill", "ss", 1, code=1)
    query = "select content ->> 'study' from raw.documents where kind = 'bill'"
    assert workspace.sql(query) == [("s",), ("s",)]


def test_paid_study_requires_budget_or_confirmation(workspace, server):
    study_path = write_study(workspace, format_paid_model_table(server))
    assert "--yes" in workspace.run("collect", study_path, code=1)
    assert "Nothing was sent" in workspace.run("collect", study_path, code=1, input="n\n")
    assert not server.calls
    assert re.search(
        r"estimated cost is \$.*\[y/N]", workspace.run("collect", study_path, input="y\n")
    )
    assert "[y/N]" not in workspace.run("collect", study_path)
    assert len(server.calls) == 8


def test_removed_model_counts_against_budget(workspace, server):
    server.respond = lambda call: ONE_CENT_RESPONSE
    workspace.run("collect", write_study(workspace, format_paid_model_table(server), budget_usd=1))
    study_path = write_study(
        workspace, format_paid_model_table(server, name="next"), budget_usd=0.1
    )
    workspace.run("collect", study_path, code=1)
    assert len(server.calls) == 8


def test_unknown_price_is_not_treated_as_zero(workspace, server):
    server.respond = lambda call: ONE_CENT_RESPONSE
    env = {"OPENAI_BASE_URL": server.get_base_url("openai"), "OPENAI_API_KEY": "sk-not-a-key"}
    model_keys = {"provider": "openai", "model": "gpt-next", "base_url": None}
    unpriced_model_table = format_paid_model_table(server, price=None, **model_keys)
    study_path = write_study(workspace, unpriced_model_table, budget_usd=1)
    assert "pending requests: unknown" in workspace.run("plan", study_path, env=env)
    assert "price of openai is unknown" in workspace.run(
        "collect", study_path, "-y", code=1, env=env
    )
    assert not server.calls
    study_path = write_study(workspace, unpriced_model_table)
    assert "cost is unknown" in workspace.run("collect", study_path, "-y", env=env)
    assert "Spent: unknown" in workspace.run("status")

    study_path = write_study(workspace, format_paid_model_table(server, name="other"), budget_usd=1)
    assert re.search("openai: .*no price", workspace.run("collect", study_path, code=1, env=env))

    # A price that is added later applies to the 8 earlier responses.
    priced_model_table = format_paid_model_table(server, **model_keys)
    study_path = write_study(workspace, priced_model_table, replications=9, budget_usd=0.1)
    workspace.run("collect", study_path, code=1, env=env)
    assert len(server.calls) == 8
    assert "Spent: $0.0800 of a budget of $0.10" in workspace.run("status")


def test_observed_usage_narrows_cost_estimate(workspace, server, stub_parser):
    usage = {"input_tokens": 2000, "output_tokens": 300, "reasoning_tokens": 500}
    server.respond = lambda call: ModelResponse("[]", **usage)
    model_table = format_paid_model_table(server)
    output = workspace.run("plan", write_study(workspace, model_table, replications=250))
    initial_low_usd, initial_high_usd = parse_cost_range(output)
    assert not workspace.path.exists()
    assert not server.calls
    workspace.run("collect", write_study(workspace, model_table, replications=5), "--yes")
    output = workspace.run("plan", write_study(workspace, model_table, replications=255))
    low_usd, high_usd = parse_cost_range(output)
    assert initial_low_usd < 9 < low_usd < 10 < high_usd < 11 < initial_high_usd
    assert "20 stored responses" in output


def test_plan_rejects_changed_setting(workspace, server):
    workspace.run("collect", write_study(workspace, server.format_model_table()))
    study_path = write_study(workspace, server.format_model_table(temperature=0.5))
    assert "temperature was unset, now 0.5" in workspace.run("plan", study_path, code=1)


@pytest.mark.parametrize(("name", "run_count"), [("paper", 8820), ("current", 5880)])
def test_bundled_studies_have_known_prices(workspace, name, run_count):
    output = workspace.run("plan", ROOT / "studies" / f"{name}.toml", "--show")
    assert f"{run_count:,} runs" in output
    assert "unknown" not in output.partition("--- system ---")[0].lower()
    assert "GOOGLE_API_KEY or GEMINI_API_KEY" in output
    assert "--- user ---" in output


def test_plan_and_status_avoid_slow_imports(workspace, server):
    study_path = write_study(workspace, format_paid_model_table(server, provider="openai"))
    workspace.run("collect", study_path, "--yes")
    script = f"""import sys; from storyprobe.cli import main
for args in (['plan', {str(study_path)!r}], ['status']): main(args, standalone_mode=False)
imported = {{'pandas', 'numpy', 'openai', 'aiohttp', 'dbt'}} & set(sys.modules)
assert not imported, imported"""
    subprocess.run([sys.executable, "-c", script], cwd=workspace.directory, check=True)


def test_status_counts_only_planned_responses(workspace):
    workspace.run("collect", write_study(workspace, replications=15))
    workspace.run("collect", write_study(workspace, replications=2))
    output = workspace.run("status")
    assert "8 of 8" in output
    assert "Another 52 responses" in output


def test_status_handles_missing_warehouse_and_unknown_study(workspace):
    assert "Nothing collected yet" in workspace.run("status")
    assert not workspace.path.exists()
    study_path = write_study(workspace, name="pilot")
    workspace.run("collect", study_path)
    assert "Study pilot (SIMULATED): 8 of 8" in workspace.run("status", study_path)
    assert "Did you mean 'pilot'?" in workspace.run("status", "pilto", code=1)
