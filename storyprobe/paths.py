"""The locations of the dbt project and the warehouse."""

import os
from pathlib import Path

from storyprobe_collectors.errors import UserError
from storyprobe_collectors.storage.warehouse import has_warehouse

PACKAGE_DIRECTORY = Path(__file__).parent
# A wheel has the dbt project inside the package, and a checkout has it one level up.
PROJECT_DIRECTORY = PACKAGE_DIRECTORY / "project"
if not PROJECT_DIRECTORY.is_dir():
    PROJECT_DIRECTORY = PACKAGE_DIRECTORY.parent
SEED_DIRECTORY = PROJECT_DIRECTORY / "seeds"


def get_warehouse_path(path_override: str | Path | None = None) -> Path:
    path = path_override or os.environ.get("STORYPROBE_DB") or "warehouse.duckdb"
    return Path(path).expanduser().resolve()


def require_warehouse(path_override: str | Path | None = None) -> Path:
    """Return the warehouse's path, or raise UserError if it does not exist."""
    path = get_warehouse_path(path_override)
    if not has_warehouse(path):
        raise UserError(f"There is no warehouse at {path}. Create one with `storyprobe run STUDY`.")
    return path
