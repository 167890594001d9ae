"""The task registry. dbt cannot import Python, so dbt_project.yml duplicates the task names."""

from storyprobe.tasks.base import Task
from storyprobe.tasks.selection.task import SELECTION_TASK
from storyprobe.tasks.similarity.task import SIMILARITY_TASK
from storyprobe.tasks.writing.task import WRITING_TASK

# The first entry is the default for a study file that omits `task`.
TASKS: dict[str, Task] = {
    "selection": SELECTION_TASK,
    "similarity": SIMILARITY_TASK,
    "writing": WRITING_TASK,
}
