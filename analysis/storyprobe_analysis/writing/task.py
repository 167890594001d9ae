from storyprobe_analysis.task import TaskAnalysis
from storyprobe_analysis.writing import analysis, expectations, findings, judge_reliability, methods
from storyprobe_analysis.writing.story_cards import build_story_cards

ANALYSIS = TaskAnalysis(
    package="storyprobe_analysis.writing",
    compute_tables=analysis.compute_tables,
    build_suites=expectations.build_suites,
    list_main_findings=findings.list_main_findings,
    list_findings=findings.list_findings,
    list_warnings=judge_reliability.list_warnings,
    list_cautions=judge_reliability.list_cautions,
    describe_input_data=methods.describe_input_data,
    describe_methods=methods.describe_methods,
    card_builders={"stories": build_story_cards},
    status_advice=expectations.STATUS_ADVICE,
)
