"""The report's sentences about a writing study's sample and methods."""

from collections.abc import Iterator

from storyprobe_analysis.report.wording import format_count, format_list, format_outcomes
from storyprobe_analysis.results import Results
from storyprobe_analysis.writing.judge_reliability import list_story_groups
from storyprobe_analysis.writing.rates import CORRECTED


def describe_input_data(results: Results) -> Iterator[str]:
    valid_counts = results["story_counts"].filter_rows(status="valid").frame
    story_count = valid_counts["n_stories"].sum()
    text = f"This rests on {story_count:,} valid {'story' if story_count == 1 else 'stories'}"
    if story_count:
        text += f" by {format_count(valid_counts['writer'].nunique(), 'writer')}"
    evidence = results["judge_evidence"].frame.query("n_checks > 0")
    if len(evidence):
        judges = format_list(evidence["judge"].unique())
        text += f", and {format_count(evidence['n_checks'].sum(), 'verdict')} from {judges}"
    yield f"{text}."
    if list_story_groups(results, CORRECTED):
        query = "select story_id from check_labels where study = $study and is_representative"
        labeled_count = results.query(query)["story_id"].nunique()
        yield f"Labels on {labeled_count:,} of the stories correct the overall rates, but no link."


def describe_methods(results: Results) -> Iterator[str]:
    generated_rows = results["story_counts"].filter_rows(is_imported=False).frame
    if len(generated_rows):
        text = (
            f"The study asks {format_list(generated_rows['writer'].unique())} for"
            f" {format_list(generated_rows['condition'].unique())} stories of about"
            f" {results.definition['words']:,} words"
        )
        query = "select distinct premise from stories where study = $study and not is_imported"
        if premise_count := results.query(query)["premise"].count():
            text += f", on {format_count(premise_count, 'premise')}"
        counts = generated_rows.groupby("status")["n_stories"].sum()
        outcomes = format_outcomes(counts.sum(), counts.get("valid", 0), counts.get("pending", 0))
        yield f"{text}: {outcomes}."
    if imported_counts := results["story_counts"].filter_rows(is_imported=True):
        writers = format_list(imported_counts.frame["writer"].unique())
        yield f"The stories of {writers} were imported as free."
    if results["judge_evidence"].frame["n_checks"].any():
        yield from _describe_judging(results)
    if results["preference_links"]:
        sources = results["preference_sources"].frame
        text = (
            "Preferences are observed-to-expected pick ratios within a category, in the"
            f" {format_count(sources['n_runs'].sum(), 'valid run')} of the selection study"
            f" {results.definition['preferences']}"
        )
        if sources["is_constrained"].any():
            text += ", where decoding allowed only the offered list numbers"
        yield f"{text}. Rank correlations are within categories, with constraints as the sample."
    if cosines := results["homogeneity"].drop_nulls("cosine"):
        premise_clause = ", on the same premises" if cosines.frame["n_premises"].any() else ""
        yield (
            f"Similarity is the mean cosine, by {format_list(cosines.frame['embedder'].unique())},"
            f" of the first {results.definition['opening_words']:,} words of as many stories from"
            f" each writer{premise_clause}, with stories as the sample."
        )


def _describe_judging(results: Results) -> Iterator[str]:
    judges = results["judge_evidence"].frame.query("n_checks > 0")["judge"].unique()
    yield (
        f"{format_list(judges)} checked valid stories against up to"
        f" {format_count(results.definition['checks_per_story'], 'constraint')} each (any assigned,"
        " and others drawn at random), without being told the writer, the condition or which were"
        " assigned. A yes counted only if its quotation is in the story."
    )
    if len(judges) > 1:
        yield "A check's verdict is the mean over the judges that gave one."
    text = "Rates have Wilson intervals at the effective number of checks, clustered by story"
    if results["adherence"].drop_nulls("lift"):
        text += ", and lifts have Newcombe's"
    yield f"{text}."
    if list_story_groups(results, CORRECTED):
        yield (
            "Rates marked as corrected combine the verdicts with labels of randomly drawn checks,"
            " by prediction-powered inference (PPI++), clustered by story."
        )
