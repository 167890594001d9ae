"""Builds a report from report.yml and the task's hooks. architecture.md describes the keys."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from itertools import product

from storyprobe_analysis.report import provenance
from storyprobe_analysis.report.charts import Spec, build_chart
from storyprobe_analysis.report.content import Report, Section
from storyprobe_analysis.results import Results
from storyprobe_analysis.results.declarations import read_yaml
from storyprobe_analysis.results.table import Table

TABLE_FIELDS = ("name", "title", "is_expanded", "filters", "cards")


# Cached because `run` builds the same report for the terminal and for the HTML page.
@lru_cache(maxsize=1)
def build_report(results: Results) -> Report:
    """If report.yml defines no `sections`, the report has one section with every table."""
    analysis = results.analysis
    table_names = [name for name in results.tables if name not in provenance.SHARED_TABLES]
    views = [{"from": name, "is_expanded": True} for name in table_names]
    layout: Spec = {"sections": [{"title": "Results", "tables": views}]}
    with suppress(FileNotFoundError):
        layout |= read_yaml(analysis.package, "report.yml")
    caution = " ".join(analysis.list_cautions(results))
    header = Section("", "")
    _populate_section(header, results, layout | {"tables": layout.get("key_figure", [])}, caution)
    # The shared sections come last. A task extends a shared section by reusing its title.
    shared_specs = read_yaml("storyprobe_analysis.report", "report.yml")["sections"]
    sections: dict[str, Section] = {}
    for spec in shared_specs + layout["sections"]:
        section = sections.setdefault(spec["title"], Section(spec["title"], spec.get("text", "")))
        _populate_section(section, results, spec, caution)
    all_sections = list(sections.values())
    return Report(
        question=layout.get("question", results.name),
        main_findings=list(analysis.list_main_findings(results)),
        data_summary=" ".join(analysis.describe_input_data(results)),
        key_table=next(iter(header.tables), None),
        terms=header.terms,
        warnings=[*provenance.list_warnings(results), *analysis.list_warnings(results)],
        findings=list(analysis.list_findings(results)),
        sections=all_sections[len(shared_specs) :] + all_sections[: len(shared_specs)],
        methods=[
            *provenance.describe_collection(results),
            *analysis.describe_methods(results),
            f"The analysis used storyprobe {version('storyprobe')}.",
        ],
        references=layout.get("references", []),
    )


def _populate_section(section: Section, results: Results, spec: Spec, caution: str) -> None:
    """Add the content of `spec` to `section`, appending `caution` to each caption."""
    caution = caution if spec.get("shows_cautions", True) else ""
    section.terms.extend(spec.get("terms", []))
    for view in spec.get("tables", []):
        tables = list(_build_tables(results, view, caution))
        section.tables.extend(tables)
        for table, column in product(tables, spec.get("term_columns", [])):
            section.terms.extend(table.frame.get(column, []))
        if not tables and "citation" in view:
            title = view.get("title", results[view["from"]].title)
            section.empty_table_titles.append(f"{title} ({view['citation']})")
    builders = {"excluded": provenance.build_excluded_cards, **results.analysis.card_builders}
    section.card_builders.extend(builders[name] for name in spec.get("cards", []))


def _build_tables(results: Results, view: Spec, caution: str) -> Iterator[Table]:
    table = results[view["from"]]
    if "join" in view and table:
        table = table.left_join(results[view["join"]])
    if table and (view.get("row_filter") or view.get("order_by")):
        results.db.register("view_rows", table.frame.assign(_row=range(len(table))))
        clauses = f"{view.get('row_filter', '')} order by {view.get('order_by', '_row')}, _row"
        row_indices = results.db.execute(f"select _row from view_rows {clauses}").fetchall()
        table = table.with_frame(table.frame.take([i for (i,) in row_indices]))
        results.db.unregister("view_rows")
    if not table:
        return
    caption = view.get("caption", table.caption).format_map(results.definition)
    if "citation" in view:
        caption += f" As in {view['citation']}."
    fields = {key: view[key] for key in TABLE_FIELDS if key in view}
    fields["caption"] = f"{caption} {caution}".strip()
    table = table.select_columns(view.get("columns", ""), **fields)
    for subtable in _split_table(table, view["split_by"]) if "split_by" in view else [table]:
        chart = build_chart(subtable, **view["chart"]) if "chart" in view else None
        yield replace(subtable, chart=chart)


def _split_table(table: Table, columns: str | list[str]) -> Iterator[Table]:
    groups = table.frame.groupby([columns] if isinstance(columns, str) else columns, sort=False)
    for group_number, (key, frame) in enumerate(groups, 1):
        title = f"{table.title}: {', '.join(map(str, key))}"
        yield replace(table, frame=frame, name=f"{table.name}_{group_number}", title=title)
