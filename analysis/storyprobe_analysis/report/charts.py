"""Vega-Lite charts of tables: the data, and the values of the placeholders in charts.yml."""

import math
from dataclasses import replace
from textwrap import wrap
from typing import Any

import pandas as pd

from storyprobe_analysis.results.declarations import read_yaml
from storyprobe_analysis.results.table import Column, Table

Spec = dict[str, Any]
TEMPLATES = read_yaml("storyprobe_analysis.report", "charts.yml")
# The chart options that name a table column, and the data fields plotted on the value axis.
COLUMN_OPTIONS = ("band_low", "band_high", "comparison", "x", "highlight")
VALUE_FIELDS = ("value", "low", "high", "band_low", "band_high", "comparison")
MAX_WIDTH_PX = 720
WIDE_LABEL_CHARS = 44
NARROW_LABEL_CHARS = 21


def build_chart(table: Table, kind: str, value: str, **options: Any) -> Spec | None:
    """The parameters are the keys of `chart` in report.yml. `reference=1` selects a ratio scale."""
    if not table.frame[value].count():
        return None
    reference = options.get("reference")
    row_labels = _format_labels(table, options.get("row"))
    column_labels = _format_labels(table, options.get("column"))
    # Without `column` or `group`, each record has a separate row, even if labels are duplicated.
    row_indices = list(range(len(row_labels)))
    if "column" in options or "group" in options:
        row_indices = pd.factorize(pd.Series(row_labels))[0].tolist()
        row_labels = list(dict.fromkeys(row_labels))
    data = _build_data(table, value, options, row=row_indices, column=column_labels)
    scale = _build_scale(data.filter(VALUE_FIELDS).stack().dropna(), kind, reference)
    series_names = list(data["group"].unique())
    if "comparison" in data:
        series_names.append(data["comparison_label"].iloc[0])
    legend: Spec = {"title": None} | ({"columns": 1} if max(map(len, series_names)) > 26 else {})
    value_axis = _build_axis(table.schema[value])
    if scale.get("type") == "log":
        value_axis |= {"values": _compute_log_ticks(*scale["domain"]), "tickCount": 99}
    max_label_chars = max(map(len, row_labels))
    column_count = len(set(column_labels))
    min_width_px = 30 * column_count + 7 * min(NARROW_LABEL_CHARS, max_label_chars) + 16
    heatmap_width_px = min(MAX_WIDTH_PX, 90 * column_count + 7 * max_label_chars + 60)
    scale_name = "diverging_color_scale" if reference == 1 else "sequential_color_scale"
    placeholders = _build_row_layout(row_labels, WIDE_LABEL_CHARS, len(series_names)) | {
        "value_axis": value_axis,
        "value_scale": scale,
        "x_axis": _build_axis(table.schema[options.get("x", value)]),
        "legend": legend if len(series_names) > 1 else None,
        "color_scale": TEMPLATES[scale_name],
        "label_angle": 40 if max(map(len, column_labels)) > 5 else 0,
        "row_title": _get_axis_title(table.schema.get(options.get("row", ""))),
        "column_title": _get_axis_title(table.schema.get(options.get("column", ""))),
        "column_labels": list(data["column"].unique()),
        "series_names": series_names,
        "narrow_layout": _build_row_layout(row_labels, NARROW_LABEL_CHARS, len(series_names)),
        "width": max(heatmap_width_px if kind == "heatmap" else MAX_WIDTH_PX, min_width_px),
        "min_width_px": min_width_px,
        "reference": reference,
    }
    spec: Spec = _fill_template(TEMPLATES["base"] | TEMPLATES[kind], placeholders)
    spec["layer"] = [item for item in spec["layer"] if item.pop("required_field", "value") in data]
    spec["data"] = {"values": data.astype(object).where(data.notna(), None).to_dict("records")}
    return spec


def _build_data(table: Table, value_column: str, options: Spec, **axis_fields: Any) -> pd.DataFrame:
    """One record per row of `table`, with the field names that charts.yml encodes."""
    column = table.schema[value_column]
    fields = {"value": value_column} | dict(zip(("low", "high"), column.interval, strict=False))
    fields |= {key: options[key] for key in COLUMN_OPTIONS if key in options}
    data = pd.DataFrame({key: table.frame[name] for key, name in fields.items()})
    comparison_column = table.schema.get(options.get("comparison", ""))
    value_labels = replace(column, missing="–").format_values(data["value"])
    tooltips = [map("{}: {}".format, table.headings, row, strict=True) for row in table.cells]
    return data.assign(
        **axis_fields,
        group=_format_labels(table, options["group"]) if "group" in options else "This study",
        comparison_label=comparison_column.heading if comparison_column else None,
        text=[label.rstrip("%") for label in value_labels],
        missing_label=data["value"].isna().map({True: column.missing}),
        tooltip=list(map("\n".join, tooltips)),
        reference=options.get("reference"),
        has_line=options.get("has_line"),
    ).dropna(axis=1, how="all")


def _fill_template(template: Any, placeholders: Spec) -> Any:
    if isinstance(template, dict):
        return {key: _fill_template(item, placeholders) for key, item in template.items()}
    if isinstance(template, list):
        return [_fill_template(item, placeholders) for item in template]
    return placeholders[template[1:]] if str(template).startswith("$") else template


def _build_axis(column: Column) -> Spec:
    axis = {
        "title": column.heading,
        "format": "~%" if "%" in column.format else "~g",
        "tickCount": 5,
    }
    if column.format == "points":
        axis["labelExpr"] = "format(100 * datum.value, datum.value ? '+~g' : 'd')"
    return axis


def _build_scale(values: Any, kind: str, reference: float | None) -> Spec:
    if reference != 1:
        # Rounding the domain below 0 would show negative rates.
        return {"zero": False, "padding": 12, "nice": bool(reference != 0 or min(values) < 0)}
    if kind == "scatter":
        # The minimum domain prevents the scale from magnifying noise.
        return {"domain": [0, max([2, *values])], "nice": True}
    # On a log scale, a ratio and its inverse are equally far from 1.
    domain = [min([1, *values]) / 1.05, max([1, *values]) * 1.05]
    return {"type": "log", "domain": domain, "nice": False}


def _compute_log_ticks(min_value: float, max_value: float) -> list[float]:
    ticks = [digit * 10.0**exponent for exponent in range(-6, 7) for digit in (1, 2, 5)]
    if 6 < max_value / min_value < 30:
        return sorted([*ticks, 0.03, 0.3, 3, 30])
    if max_value / min_value > 6:
        return ticks[::3] if max_value / min_value > 300 else ticks
    step = next(step for step in ticks if (max_value - min_value) / step < 7)
    return [step * index for index in range(1, math.ceil(max_value / step))]


def _get_axis_title(column: Column | None) -> str | None:
    """Only a numeric axis requires a title; text labels are self-explanatory."""
    return column.heading if column and column.is_number else None


def _format_labels(table: Table, column_names: str | None) -> list[str]:
    if not column_names:
        return [""] * len(table)
    return list(map(": ".join, zip(*map(table.format_column, column_names.split()), strict=True)))


def _build_row_layout(labels: list[str], max_chars: int, series_count: int) -> Spec:
    """`labels` wrapped at `max_chars`, and a chart height whose rows fit the tallest label."""
    lines = [wrap(label, max_chars) or [""] for label in labels]
    row_height_px = max(10 + 13 * max(map(len, lines)), 10 * series_count + 10)
    return {"params": [{"name": "lines", "value": lines}], "height": row_height_px * len(labels)}
