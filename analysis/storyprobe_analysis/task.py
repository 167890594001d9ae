"""The contract between a task and the shared code. Each NAME/task.py defines one ANALYSIS."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection

from storyprobe_analysis.comparison import Comparison, LevelPairs
from storyprobe_analysis.report.content import Cards, Finding
from storyprobe_analysis.results import Frames, NamedTable, Results
from storyprobe_analysis.validation.expectations import Outcome, Suites

type ReportHook[T] = Callable[[Results], Iterable[T]]
type WarningHook = Callable[[DuckDBPyConnection, str, Frames | None], Iterable[Outcome]]


@dataclass(frozen=True, kw_only=True)
class TaskAnalysis:
    # The package that contains results.yml and, optionally, report.yml.
    package: str
    compute_tables: Callable[[DuckDBPyConnection, str], Iterable[NamedTable]]
    compare: Callable[[DuckDBPyConnection, list[str], LevelPairs], Comparison] | None = None

    # A function, so that only validation imports Great Expectations.
    build_suites: Callable[[], Suites] = dict
    # Overrides the advice that validation prints for a status.
    status_advice: Mapping[str, str] = field(default_factory=dict)
    # Runs if every invariant holds. `frames` is None if no results have been computed.
    check_results: WarningHook = lambda db, study, frames: ()

    # The hooks supply the text of the `Report`. Cautions are appended to captions.
    list_main_findings: ReportHook[Finding] = lambda results: ()
    list_findings: ReportHook[Finding] = lambda results: ()
    list_warnings: ReportHook[str] = lambda results: ()
    list_cautions: ReportHook[str] = lambda results: ()
    describe_input_data: ReportHook[str] = lambda results: ()
    describe_methods: ReportHook[str] = lambda results: ()
    has_custom_prompts: Callable[[Results], bool] = lambda results: False
    # Keyed by the names that a section of report.yml lists under `cards`.
    card_builders: Mapping[str, Callable[[Results], Cards]] = field(default_factory=dict)
