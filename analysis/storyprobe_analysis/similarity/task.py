from storyprobe_analysis.similarity import analysis, compare, expectations, findings, triples
from storyprobe_analysis.task import TaskAnalysis

ANALYSIS = TaskAnalysis(
    package="storyprobe_analysis.similarity",
    compute_tables=analysis.compute_tables,
    build_suites=expectations.build_suites,
    list_main_findings=findings.list_main_findings,
    list_findings=findings.list_findings,
    list_warnings=findings.list_warnings,
    describe_input_data=findings.describe_input_data,
    describe_methods=findings.describe_methods,
    has_custom_prompts=lambda results: bool(results.definition.get("custom")),
    card_builders={"triples": triples.build_triple_cards},
    compare=compare.compare_studies,
)
