"""Computes the results tables of a writing study."""

from duckdb import DuckDBPyConnection

from storyprobe_analysis.results import NamedTables
from storyprobe_analysis.writing import homogeneity, judge_reliability, preferences, rates
from storyprobe_analysis.writing.data import WritingData


def compute_tables(db: DuckDBPyConnection, study: str) -> NamedTables:
    source = WritingData(db, study)
    yield from rates.compute_rate_tables(source)
    yield from preferences.compute_preference_tables(source)
    yield from homogeneity.compute_homogeneity_tables(source)
    yield from homogeneity.compute_word_table(source)
    yield from judge_reliability.compute_agreement_table(source)
