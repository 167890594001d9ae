from storyprobe_analysis.selection import cards, design, expectations, findings, unmatched_bias
from storyprobe_analysis.selection.analysis import compute_tables
from storyprobe_analysis.selection.compare import compare_studies
from storyprobe_analysis.selection.data import PACKAGE
from storyprobe_analysis.task import TaskAnalysis

ANALYSIS = TaskAnalysis(
    package=PACKAGE,
    compute_tables=compute_tables,
    build_suites=expectations.build_suites,
    list_main_findings=findings.list_main_findings,
    list_findings=findings.list_findings,
    list_warnings=findings.list_warnings,
    list_cautions=findings.list_cautions,
    describe_input_data=design.describe_input_data,
    describe_methods=design.describe_methods,
    card_builders={"reasons": cards.build_reason_cards, "compatibility": cards.build_note_cards},
    status_advice=expectations.STATUS_ADVICE,
    check_results=unmatched_bias.check_bias,
    compare=compare_studies,
)
