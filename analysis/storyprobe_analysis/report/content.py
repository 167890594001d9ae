"""The data model of a report. All strings are plain text; the HTML template escapes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from storyprobe_analysis.results import Results
from storyprobe_analysis.results.table import Table


class Finding(NamedTuple):
    text: str
    # The table or figure that supports the finding.
    table_name: str = ""


class Quote(NamedTuple):
    label: str
    text: str
    # Half-open (start, end) spans of `text`. Spans may overlap.
    highlights: Sequence[tuple[int, int]] = ()


class Card(NamedTuple):
    """An entry of a searchable list, which expands to show quotations."""

    title: str
    facts: str
    quotes: list[Quote]
    # Filter values, keyed by the filter's heading.
    tags: dict[str, list[str]]


class Cards(NamedTuple):
    """Ordered by importance, because an oversized page drops the last cards."""

    name: str
    title: str
    caption: str
    cards: list[Card]


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    tables: list[Table] = field(default_factory=list)
    # Called only for the HTML page, so the terminal summary does not query quotations.
    card_builders: list[Callable[[Results], Cards]] = field(default_factory=list)
    # Keys of `terms` in results.yml. Each is defined in the first section that lists it.
    terms: list[str] = field(default_factory=list)
    # The titles of a paper's tables for which this study has no rows.
    empty_table_titles: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Report:
    question: str
    # The initial viewport: the main findings, a summary of the input data, and the key figure.
    main_findings: list[Finding]
    data_summary: str
    key_table: Table | None
    terms: Sequence[str]
    warnings: list[str]
    findings: list[Finding]
    sections: list[Section]
    # Sentences of the methods paragraph, and the cited works.
    methods: list[str]
    references: list[str]

    @property
    def tables(self) -> list[Table]:
        tables = [table for section in self.sections for table in section.tables]
        return [self.key_table, *tables] if self.key_table else tables
