"""The documentation's examples run, its links resolve, and its generated pages are current."""

import json
import re
import shlex
import tomllib
from contextlib import chdir

import click
import pytest

from docs import generate_reference
from storyprobe.cli import main
from storyprobe.io.library import read_library
from storyprobe.pipeline.studies import load_study
from tests.workspace import ROOT

DOCS_DIRECTORY = ROOT / "docs"
PAGE_PATHS = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS_DIRECTORY.rglob("*.md"))]
TEXT_BY_PATH = {path: path.read_text(encoding="utf-8") for path in PAGE_PATHS}
ALL_TEXT = "\n".join(TEXT_BY_PATH.values())
CODE_BLOCK_PATTERN = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.M | re.S)
LINK_PATTERN = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")


def extract_code_blocks(text):
    """Return (language, code) pairs, including the indented blocks of list items."""
    return [
        (language, re.sub(rf"(?m)^{indent}", "", code))
        for indent, language, code in CODE_BLOCK_PATTERN.findall(text)
    ]


def extract_commands(code):
    """Return the arguments of each `storyprobe` command."""
    lines = code.replace("\\\n", " ").splitlines()
    return [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("storyprobe ")
    ]


def list_anchors(path):
    prose = CODE_BLOCK_PATTERN.sub("", path.read_text(encoding="utf-8"))
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_tutorial_and_queries_run_and_every_mart_is_documented(workspace):
    for path in (DOCS_DIRECTORY / "tutorial.md", DOCS_DIRECTORY / "guides/queries.md"):
        for language, code in extract_code_blocks(TEXT_BY_PATH[path]):
            if language == "toml":
                # The first line is a comment with the file's path.
                workspace.write(code.split()[1], code)
            elif language == "python":
                with chdir(workspace.directory):
                    exec(code, {})
            elif language == "sql":
                rows = workspace.run("sql", code, "--format", "csv").splitlines()[1:]
                assert rows, code
            for arguments in extract_commands(code):
                workspace.run(*arguments)
    assert (workspace.directory / "reports/full/element_rates.tex").exists()
    assert (workspace.directory / "exports/full.zip").exists()

    # Other pages query other studies, so their results may be empty. This warehouse has no
    # similarity marts.
    for language, code in extract_code_blocks(ALL_TEXT):
        if language == "sql" and "judg" not in code:
            workspace.run("sql", code)
    marts = workspace.sql("select table_name from duckdb_tables() where schema_name = 'main'")
    assert [name for (name,) in marts if f"`{name}`" not in ALL_TEXT] == []


def test_documented_commands_parse():
    blocks = extract_code_blocks(ALL_TEXT)
    commands = [arguments for _, code in blocks for arguments in extract_commands(code)]
    assert len(commands) > 15
    for name, *arguments in commands:
        main.get_command(click.Context(main), name).make_context(name, arguments)


def test_documented_studies_and_libraries_load(workspace):
    for language, code in extract_code_blocks(ALL_TEXT):
        if language == "toml":
            keys = tomllib.loads(code).keys()
            is_similarity_fragment = keys & {"gate", "vote"} and "task" not in keys
            header = 'task = "similarity"\ndata = "t.jsonl"\n' if is_similarity_fragment else ""
            assert load_study(workspace.write("study.toml", header + code)).models
        elif language == "csv":
            assert len(read_library(workspace.write("library.csv", code)).elements) == 2


def test_generated_pages_are_current():
    for path, expected_text in generate_reference.render_pages().items():
        assert TEXT_BY_PATH[path] == expected_text, "Run `python docs/generate_reference.py`."


def test_every_study_key_has_a_description():
    tables = generate_reference.list_key_tables()
    rows = [(table.heading, row) for table in tables for row in table.rows]
    assert len(rows) > 100
    assert [(heading, row.key) for heading, row in rows if not row.description] == []


def test_quoted_responses_equal_the_recorded_responses():
    def load_body(name):
        return json.loads((ROOT / f"tests/data/smollm2_answers/{name}.json").read_bytes())

    blocks = extract_code_blocks(TEXT_BY_PATH[DOCS_DIRECTORY / "reference/parsing.md"])
    quoted_bodies = [json.loads(code) for language, code in blocks if language == "json"]
    valid_text = load_body("schema_event")["choices"][0]["message"]["content"]
    assert quoted_bodies == [load_body("placeholder_echo"), json.loads(valid_text)]


@pytest.mark.parametrize("path", PAGE_PATHS, ids=lambda path: str(path.relative_to(ROOT)))
def test_relative_links_and_anchors_resolve(path):
    broken_links = []
    for name, anchor in LINK_PATTERN.findall(CODE_BLOCK_PATTERN.sub("", TEXT_BY_PATH[path])):
        target = path.parent / name if name else path
        if not target.exists() or (anchor and anchor not in list_anchors(target)):
            broken_links.append(f"{name}#{anchor}")
    assert broken_links == []


def test_source_files_in_the_architecture_page_exist():
    text = TEXT_BY_PATH[DOCS_DIRECTORY / "development/architecture.md"]
    path_suffixes = set(re.findall(r"`([a-z_]+/[a-z_/]+\.(?:py|sql|csv|yml))`", text))
    directories = ("storyprobe", "collectors", "analysis", "dbt_project", "seeds", "tests")
    paths = [path.as_posix() for name in directories for path in (ROOT / name).rglob("*.*")]
    assert len(path_suffixes) > 15
    assert [s for s in path_suffixes if not any(path.endswith(f"/{s}") for path in paths)] == []
