from storyprobe_analysis.toy import analysis, expectations

from storyprobe_analysis.task import TaskAnalysis

ANALYSIS = TaskAnalysis(
    package="storyprobe_analysis.toy",
    compute_tables=analysis.compute_tables,
    build_suites=expectations.build_suites,
)
