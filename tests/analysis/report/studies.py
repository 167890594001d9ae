from storyprobe_analysis.report.layout import build_report
from storyprobe_analysis.results import Results
from storyprobe_analysis.selection.task import ANALYSIS as SELECTION_ANALYSIS
from storyprobe_analysis.similarity.task import ANALYSIS as SIMILARITY_ANALYSIS
from storyprobe_analysis.writing.task import ANALYSIS as WRITING_ANALYSIS

ANALYSES = {
    "selection": SELECTION_ANALYSIS,
    "similarity": SIMILARITY_ANALYSIS,
    "writing": WRITING_ANALYSIS,
}
MARKUP = "</svg></script><img src=x onerror=alert(1)> $a_{1$ & <b>"
# The study file order is the reverse of the name order.
MODELS_TOML = f'[[models]]\nname = "zed"\nlabel = "{MARKUP}"\n[[models]]\nname = "_top"\n'
SELECTION_STUDY = f"""name = "selection"
conditions = ["2-1", "2-2"]
replications = 12
[simulation]
position_bias = {{ _top = 8 }}
bad_share = 0.1
{MODELS_TOML}"""
SIMILARITY_STUDY = f"""name = "similarity"
task = "similarity"
data = "triples.jsonl"
methods = ["verbose_scoring", "answer_review", "weak_gating"]
[simulation]
bad_share = 0.1
{MODELS_TOML}"""
SINGLE_CELL_CONFIG = 'conditions = ["2-2"]\ninstructions = ["basic"]\nreplications = 3\n'
SIMULATED_STUDIES = {
    "pilot": f"{SINGLE_CELL_CONFIG}[simulation]\nbad_share = 0\n",
    "no-baseline": 'conditions = ["1-2"]\ninstructions = ["basic"]\nreplications = 1\n',
}
API_STUDY = (
    SINGLE_CELL_CONFIG
    + """[[models]]
name = "{}"
provider = "openai-compatible"
model = "some-model"
base_url = "http://127.0.0.1:9/v1"
"""
)


def compute_results(db, study):
    [(task,)] = db.execute("select task from studies where study = ?", [study]).fetchall()
    return Results(db, study, ANALYSES[task])


def get_report_text(results):
    """All of the report's sentences, in page order."""
    report = build_report(results)
    main_texts = [finding.text for finding in report.main_findings]
    secondary_texts = [finding.text for finding in report.findings]
    return " ".join(
        [*report.warnings, *main_texts, report.data_summary, *secondary_texts, *report.methods]
    )


def get_table(results, name):
    [matching_table] = [table for table in build_report(results).tables if table.name == name]
    return matching_table
