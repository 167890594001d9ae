"""The SQL function `repair_json`. The calling SQL verifies the result."""

import json

import json_repair


def repair_json(text: str) -> str:
    try:
        value = json_repair.repair_json(text, return_objects=True)
        repaired_json = json.dumps(value, ensure_ascii=False)
    except Exception:  # One response must not fail the build, whatever json_repair raises.
        return "null"
    return repaired_json.encode(errors="replace").decode()  # DuckDB rejects lone surrogates.
