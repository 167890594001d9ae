"""`storyprobe run`: collect every step, then build, validate, analyze and report."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

from storyprobe.paths import get_warehouse_path
from storyprobe.pipeline import build
from storyprobe.pipeline.collect import CollectOptions, collect_plan
from storyprobe.pipeline.dependent_steps import resolve_dependents
from storyprobe.pipeline.studies import load_plan
from storyprobe.tasks.base import TaskPlan
from storyprobe.tasks.registry import TASKS
from storyprobe_collectors.errors import UserError


def run_study(study_path: Path, options: CollectOptions) -> None:
    plan = load_plan(study_path)
    warehouse_path = get_warehouse_path()
    plans = [*map(load_plan, plan.prerequisite_paths), plan]
    failed_count = sum(_collect_all_steps(plan, warehouse_path, options) for plan in plans)
    # dbt builds in its own process while this process imports the analysis libraries.
    with ThreadPoolExecutor() as executor:
        build_future = executor.submit(build.update_marts, warehouse_path)
        # The imports create many objects and no garbage, so garbage collection frees nothing.
        gc.disable()
        from storyprobe.pipeline.analysis import StudyAnalysis, raise_validation_errors
        from storyprobe_analysis.validation import preload_validator

        preload_validator()
        TASKS[plan.study.task].load_analysis()
        import_module("statsmodels.genmod.api")
        if "torch" not in sys.modules:  # At exit, its frozen objects would be reported as leaks.
            gc.freeze()
        gc.enable()
        build_future.result()
    with build.open_current_marts(warehouse_path) as db:
        analysis = StudyAnalysis(db, plan.study.name, plan.study.task)
        warnings = analysis.validate_marts(reuse_results=True)
        analysis.print_summary()
        analysis.write_report()
    build.build_user_models(warehouse_path)
    # A validation warning fails the command, but only after the report that explains it.
    raise_validation_errors(warnings)
    if failed_count:
        raise UserError(f"{failed_count:,} requests failed. Rerun `storyprobe run` to retry.")


def _collect_all_steps(plan: TaskPlan, warehouse_path: Path, options: CollectOptions) -> int:
    """Collect until no dependent request becomes ready. Return the number of failed requests."""
    plan = resolve_dependents(plan, warehouse_path)
    while True:
        result = collect_plan(plan, warehouse_path, options)
        if result.is_interrupted:
            sys.exit(130)
        if result.is_budget_reached or result.stop_reasons:
            raise UserError(
                f"Collection of {plan.study.name!r} stopped early, so the analysis was skipped."
                " `storyprobe report` analyzes the stored responses."
            )
        old_requests = plan.dependents.ready
        if result.response_count:
            plan = resolve_dependents(plan, warehouse_path)
        ready_requests = plan.dependents.ready
        if all(ready_requests[a].keys() <= old_requests.get(a, {}).keys() for a in ready_requests):
            return result.pending_count
