import gc
import os

import pytest
from hypothesis import settings

from tests.workspace import Workspace

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

# No test may reach a real provider, or a real warehouse, through the developer's environment.
for name in list(os.environ):
    if name.startswith(
        ("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "DASHSCOPE_", "STORYPROBE_")
    ):
        del os.environ[name]

# xdist runs one worker per core, so more threads only add contention. A higher garbage collection
# threshold speeds up each worker's imports.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
gc.set_threshold(200_000, 20, 100)


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)
