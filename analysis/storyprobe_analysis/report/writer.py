"""Writes a report as one offline page, and its figures and tables as separate files."""

import base64
import gzip
import json
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain, pairwise, product
from pathlib import Path
from textwrap import wrap

import jinja2
from markupsafe import Markup

from storyprobe_analysis.report.charts import Spec
from storyprobe_analysis.report.content import Cards, Quote
from storyprobe_analysis.report.layout import build_report
from storyprobe_analysis.results import Results
from storyprobe_analysis.results.table import SIMULATED_LABEL, Table
from storyprobe_analysis.text import to_printable

ASSET_DIRECTORY = Path(__file__).parent
ARTIFACT_FORMATS = ("svg", "pdf", "csv", "tex")
# Limits the page's JSON before compression. Prose compresses to under half, so a page is < 5 MB.
MAX_DATA_BYTES = 6_000_000
MAX_ROWS = 20_000
MAX_LATEX_ROWS = 500


def write_report(
    results: Results, page_path: Path, artifact_directory: Path, formats: Collection[str]
) -> bool:
    """Write `page_path`. Return whether any artifact was saved in `artifact_directory`."""
    tables = build_report(results).tables
    is_saved = save_artifacts(tables, artifact_directory, formats, results.is_synthetic)
    write_page(results, page_path)
    return is_saved


def save_artifacts(
    tables: list[Table], directory: Path, formats: Collection[str], is_synthetic: bool
) -> bool:
    """Write `formats` and every previously saved format, so that no file is stale.

    Artifacts of tables absent from `tables` are deleted. User-created files are preserved.
    """
    table_names = {table.name for table in tables}
    manifest_path = directory / ".saved"
    saved_names = manifest_path.read_text("utf-8").split() if manifest_path.exists() else []
    paths = [path for suffix in ARTIFACT_FORMATS for path in directory.glob(f"*.{suffix}")]
    stale_paths = [path for path in paths if path.stem in table_names or path.name in saved_names]
    formats = {*formats, *(path.suffix[1:] for path in stale_paths)}
    if not formats:
        return False
    contents = {
        f"{table.name}.{suffix}": _render_artifact(table, suffix, is_synthetic)
        for table, suffix in product(tables, formats)
        if table.chart or suffix in ("csv", "tex")
    }
    directory.mkdir(parents=True, exist_ok=True)
    for path in stale_paths:
        path.unlink()
    manifest_path.write_text("\n".join(sorted(contents)), encoding="utf-8")
    for name, content in contents.items():
        (directory / name).write_bytes(content)
    return True


def _render_artifact(table: Table, suffix: str, is_synthetic: bool) -> bytes:
    if suffix in ("csv", "tex"):
        return (table.to_csv if suffix == "csv" else table.to_latex)(is_synthetic).encode()
    import vl_convert

    spec = (table.chart or {}) | {"title": _build_figure_title(table, is_synthetic)}
    svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    return svg.encode() if suffix == "svg" else vl_convert.svg_to_pdf(svg)


def _build_figure_title(table: Table, is_synthetic: bool) -> Spec:
    """The title and caption embedded in an exported figure."""
    lines = wrap(to_printable(table.title), 90) + ([SIMULATED_LABEL] if is_synthetic else [])
    return {"text": lines, "subtitle": wrap(to_printable(table.caption), 110)}


def write_page(results: Results, path: Path) -> None:
    """Sentences are rendered as HTML; page.js draws the tables, charts and cards from JSON."""
    report = build_report(results)
    sections = []
    for section in report.sections:
        all_card_lists = (build_cards(results) for build_cards in section.card_builders)
        card_lists = [cards for cards in all_card_lists if cards.cards]
        if section.tables or card_lists:
            sections.append((section, card_lists))
    blocks: list[Table | Cards] = [*report.tables, *chain(*(lists for _, lists in sections))]
    data = "{" + ",".join(_encode_blocks(blocks, results.is_synthetic)) + "}"
    loader = jinja2.FileSystemLoader(ASSET_DIRECTORY)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    html = environment.get_template("page.html").render(
        report=report,
        study=results,
        sections=sections,
        block_names={block.name for block in blocks},
        data=base64.b64encode(gzip.compress(data.encode(), 4, mtime=0)).decode(),
        read_asset=lambda name: Markup((ASSET_DIRECTORY / name).read_text(encoding="utf-8")),
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(html, encoding="utf-8")


def _encode_blocks(blocks: list[Table | Cards], is_synthetic: bool) -> Iterator[str]:
    """JSON object members. The largest blocks are truncated to fit within MAX_DATA_BYTES."""

    def encode_block(block: Table | Cards, max_rows: int) -> bytes:
        if isinstance(block, Table):
            fields = _serialize_table(block, max_rows, is_synthetic)
        else:
            fields = _serialize_cards(block, max_rows)
        return json.dumps({block.name: fields}, ensure_ascii=False, separators=(",", ":")).encode()

    remaining_bytes = MAX_DATA_BYTES
    encoded_blocks = [(encode_block(block, MAX_ROWS), block) for block in blocks]
    for index, (payload, block) in enumerate(sorted(encoded_blocks, key=lambda pair: len(pair[0]))):
        max_bytes = remaining_bytes // (len(blocks) - index)
        row_count = min(MAX_ROWS, len(block if isinstance(block, Table) else block.cards))
        while row_count and len(payload) > max_bytes:
            row_count = int(0.95 * row_count * max_bytes / len(payload))
            payload = encode_block(block, row_count)
        remaining_bytes -= len(payload)
        yield payload.decode()[1:-1]


def _serialize_table(table: Table, max_rows: int, is_synthetic: bool) -> Spec:
    row_count = len(table)
    if max_rows < row_count:
        caption = f"{table.caption} These are the first {max_rows:,} of {row_count:,} rows."
        table = replace(table, frame=table.frame.head(max_rows), caption=caption, chart=None)
    columns: list[Spec] = []
    for heading, (name, column) in zip(table.headings, table.columns.items(), strict=True):
        columns.append({"heading": heading, "isFilter": name in table.filters})
        # The page sorts numbers by rank, not by their formatted text.
        if column.is_number:
            columns[-1]["ranks"] = table.frame[name].rank().fillna(0).astype(int).tolist()
    return {
        "totalCount": row_count,
        "columns": columns,
        "rows": table.cells,
        "linkedCards": table.cards,
        "chart": table.chart,
        "title": table.chart and _build_figure_title(table, is_synthetic),
        "csv": table.to_csv(is_synthetic),
        "tex": table.to_latex(is_synthetic) if len(table) <= MAX_LATEX_ROWS else None,
    }


def _serialize_cards(block: Cards, max_rows: int) -> Spec:
    cards = [
        card._asdict() | {"quotes": [[quote.label, split_quote(quote)] for quote in card.quotes]}
        for card in block.cards[:max_rows]
    ]
    return {"totalCount": len(block.cards), "cards": cards}


def split_quote(quote: Quote) -> list[str]:
    """Split the text into segments, of which those at odd indices are highlighted."""
    offsets = [0]
    for start, end in sorted(quote.highlights):
        if len(offsets) > 1 and start <= offsets[-1]:
            offsets[-1] = max(offsets[-1], end)
        else:
            offsets += [start, end]
    return [quote.text[start:end] for start, end in pairwise([*offsets, None])]
