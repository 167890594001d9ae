"""The working directory as a dbt project, with the built-in models as a linked package."""

from pathlib import Path

from storyprobe.paths import PROJECT_DIRECTORY

LINK_PATH = Path(".storyprobe/built-in")
PACKAGES_PATH = Path("packages.yml")
SOURCE_DIRECTORIES = ("models", "macros", "seeds", "snapshots", "tests")
PROJECT_FILES = {
    "dbt_project.yml": """# Your own models go in models/, and can ref() any of storyprobe's.
name: mine
profile: storyprobe
flags: {send_anonymous_usage_stats: false}
models: {mine: {+materialized: table, +persist_docs: {relation: true, columns: true}}}
""",
    str(PACKAGES_PATH): f"""# A link to the installed storyprobe. `storyprobe init` restores it.
packages:
  - local: {LINK_PATH}
""",
    ".gitignore": "*.duckdb*\n.*.collected\n.storyprobe/\ndbt_packages/\nlogs/\ntarget/\n",
}


def list_initial_files() -> dict[Path, bytes]:
    """Return the project's files and the example studies. A checkout needs only the studies."""
    paths = sorted((PROJECT_DIRECTORY / "studies").rglob("*.*"))
    files = {}
    if Path.cwd().resolve() != PROJECT_DIRECTORY.resolve():
        files = {Path(name): text.encode() for name, text in PROJECT_FILES.items()}
        paths.insert(0, PROJECT_DIRECTORY / "profiles.yml")
    return files | {path.relative_to(PROJECT_DIRECTORY): path.read_bytes() for path in paths}


def link_built_in_package() -> bool:
    """Symlink the installed models into the user's project. Return False without a project."""
    if not (PACKAGES_PATH.is_file() and str(LINK_PATH).encode() in PACKAGES_PATH.read_bytes()):
        return False
    for path in (LINK_PATH, Path("dbt_packages/storyprobe")):
        if path.resolve() != PROJECT_DIRECTORY.resolve():
            path.parent.mkdir(exist_ok=True)
            path.unlink(missing_ok=True)
            path.symlink_to(PROJECT_DIRECTORY, target_is_directory=True)
    return True


def list_source_files() -> list[Path]:
    return [path for name in SOURCE_DIRECTORIES for path in Path(name).rglob("*.*")]
