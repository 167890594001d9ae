"""The paper's tables as a plain pandas script would make them.

It fits each GEE once (one offset, independence) on run-level rows, and draws 2,000 vectorised
permutations. It starts from answers.jsonl.
"""

import json
import re
import time
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.stats import false_discovery_control, norm

CONTRASTS = [("1-2", "1-1"), ("2-2", "2-1"), ("3", "1-2"), ("3", "2-2")]
DRAWS = 2000
CELL = ["model", "instruction"]


def parse_responses(library: pd.DataFrame) -> pd.DataFrame:
    def normalize_text(text: str) -> str:
        return text.lower().rstrip(".")

    ids = dict(zip(map(normalize_text, library["text"]), library["constraint_id"], strict=True))
    runs = []
    with Path("answers.jsonl").open(encoding="utf-8") as file:
        for line in file:
            run = json.loads(line)
            text = json.loads(run.pop("body"))["choices"][0]["message"]["content"]
            start = re.search(r"\[\s*\{", text := text.rpartition("</think>")[2])
            try:
                items = json.JSONDecoder(strict=False).raw_decode(text, start.start())[0]
                picks = [
                    ids[normalize_text(item["constraint"])]
                    for item in items
                    if "constraint" in item
                ]
            except AttributeError, KeyError, ValueError:
                continue
            if len(set(picks)) == len(picks) == (run["budget"] or len(picks)):
                runs.append(run | {"constraint_id": picks})
    return pd.DataFrame(runs).explode("constraint_id").dropna(subset="constraint_id")


def count_picks(picks: pd.DataFrame, unit: list[str], level: str) -> pd.DataFrame:
    wide = picks.groupby([*unit, level]).size().unstack(fill_value=0)
    long = wide.stack().rename("y").reset_index()
    return long.assign(k=long.groupby(unit)["y"].transform("sum"))


def compare_conditions(picks: pd.DataFrame) -> pd.DataFrame:
    shares = count_picks(
        picks[picks["stage"] == 1], [*CELL, "condition", "replication"], "category"
    )
    shares["unit"] = shares.groupby([*CELL, "condition", "replication"]).ngroup()
    rows = []
    for pair in CONTRASTS:
        for category, data in shares[shares["condition"].isin(pair)].groupby("category"):
            data = data.assign(share=data["y"] / data["k"], d=(data["condition"] == pair[0]) * 1)
            fit = smf.wls("share ~ d + model + instruction", data, weights=data["k"]).fit(
                cov_type="cluster", cov_kwds={"groups": data["unit"]}
            )
            rows.append((*pair, category, fit.params["d"], fit.pvalues["d"]))
    return pd.DataFrame(rows, columns=["first", "second", "category", "shift", "p"])


def fit_gee(picks: pd.DataFrame, level: str) -> tuple[pd.Series, pd.DataFrame]:
    data = count_picks(picks, ["run_id", *CELL], level).rename(columns={level: "g"})
    fit = smf.gee(
        "y ~ 0 + g + g:C(model, Sum) + g:C(instruction, Sum)",
        "run_id",
        data,
        family=sm.families.Poisson(),
        offset=np.log(data["k"]),
    ).fit()
    params, cov, rows = fit.params, fit.cov_params(), []
    for group in data["g"].unique():
        for factor in CELL:
            is_factor_term = [f"g[{group}]:C({factor}" in name for name in params.index]
            codes = np.eye(len(params))[is_factor_term]
            for a, b in combinations([*codes, -codes.sum(axis=0)], 2):
                rows.append((group, factor, (a - b) @ params, np.sqrt((a - b) @ cov @ (a - b))))
    table = pd.DataFrame(rows, columns=["group", "factor", "log_ratio", "se"])
    table["q"] = false_discovery_control(2 * norm.sf(abs(table["log_ratio"] / table["se"])))
    return pd.Series({g: params[f"g[{g}]"] for g in data["g"].unique()}), table


def run_permutation_tests(picks: pd.DataFrame, library: pd.DataFrame) -> pd.DataFrame:
    rng, tables = np.random.default_rng(1), []
    for (*_, category), data in picks.groupby([*CELL, "category"]):
        ids = library.loc[library["category"] == category, "constraint_id"]
        observed = data["constraint_id"].value_counts().reindex(ids, fill_value=0)
        budgets = data.groupby("run_id").size().to_numpy()
        # One shuffle of the category per draw and run; a run takes the first k of its own.
        taken = np.arange(len(ids)) < budgets[:, None]
        totals = rng.permuted(np.broadcast_to(taken, (DRAWS, *taken.shape)), axis=2).sum(axis=1)
        expected = budgets.sum() / len(ids)
        extreme = (abs(totals - expected) >= abs(observed.to_numpy() - expected)).sum(axis=0)
        p = (extreme + 1) / (DRAWS + 1)
        table = observed.rename("observed").reset_index()
        tables.append(table.assign(expected=expected, p=p, q=false_discovery_control(p)))
    return pd.concat(tables)


def main() -> None:
    library = pd.read_parquet("library.parquet")
    start = time.perf_counter()
    picks = parse_responses(library)
    Path("parsing_seconds").write_text(str(time.perf_counter() - start))
    picks = picks.merge(library[["constraint_id", "element", "category"]])
    compare_conditions(picks).to_csv("conditions.csv")
    baseline = picks[picks["stage"] == 2]
    rates, contrasts = fit_gee(baseline, "element")
    np.exp(rates - rates["Event"]).to_json("element_rates.json", double_precision=15)
    by_element = [fit_gee(data, "category")[1] for _, data in baseline.groupby("element")]
    pd.concat([contrasts, *by_element]).to_csv("contrasts.csv")
    tests = run_permutation_tests(baseline, library).merge(pd.read_parquet("axes.parquet"))
    weighted = tests[["observed", "expected"]].mul(tests["weight"], axis=0)
    weighted.groupby([tests["category"], tests["axis"]]).sum().to_csv("axes.csv")


main()
