"""A dbt subprocess that imports dbt and parses the project once for all of a command's builds.

Each build runs in a fork, whose exit releases the warehouse's lock and discards its state.
"""

import atexit
import gc
import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import NamedTemporaryFile

PRELOADED_MODULES = ("storyprobe.dbt_plugin", "dbt.task.build", "agate", "sqlparse", "numpy")
# dbt would load any .env file in or above the working directory, which may contain API keys.
DISABLE_DOTENV_ENV = {"PYTHON_DOTENV_DISABLED": "1"}
_SERVER_LOCK = threading.Lock()


@cache
def start_server() -> subprocess.Popen[str]:
    """Start the server, which imports dbt in the background and exits with this process."""
    command = [sys.executable, "-P", __file__]
    pipe = subprocess.PIPE
    server = subprocess.Popen(
        command, stdin=pipe, stdout=pipe, text=True, env=os.environ | DISABLE_DOTENV_ENV
    )
    atexit.register(server.wait)
    atexit.register(server.kill)
    return server


def run_dbt(command: list[str], project: Path, warehouse_path: Path, version: str) -> str | None:
    """Return an error message if dbt fails. The parse is reused while `version` is unchanged."""
    state_directory = warehouse_path.parent / ".storyprobe"
    options = [f"--project-dir={project}", f"--profiles-dir={project}", "--quiet"]
    options += [f"--target-path={state_directory / 'target'}", "--no-write-json"]
    options += [f"--log-path={state_directory / 'logs'}", "--log-level-file=info"]
    environment = os.environ | DISABLE_DOTENV_ENV | {"STORYPROBE_DB": str(warehouse_path)}
    with _SERVER_LOCK, NamedTemporaryFile("r") as output_file:
        if start_server().poll() is not None:
            start_server.cache_clear()
        server = start_server()
        assert server.stdin and server.stdout
        job = [command, options, version, environment, str(Path.cwd()), output_file.name]
        print(json.dumps(job), file=server.stdin, flush=True)
        if server.stdout.readline() == "0\n":
            return None
        return f"{output_file.read()}\ndbt failed; its log is in {state_directory / 'logs'}."


def _get_parse_cache_options(project_option: str) -> list[str]:
    """Keep one parse cache per project, so that a new warehouse does not cause a full parse."""
    from platformdirs import user_cache_path

    project_hash = hashlib.sha256(project_option.encode()).hexdigest()[:16]
    with suppress(OSError):
        directory = user_cache_path("storyprobe", ensure_exists=True) / project_hash
        directory.mkdir(exist_ok=True)
        return [f"--target-path={directory}"]
    return []


def _serve_jobs() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.disable()  # dbt's objects live until exit, so garbage collection frees nothing.
    from dbt.cli.main import dbtRunner

    for module in PRELOADED_MODULES:
        import_module(module)
    status_pipe = os.fdopen(os.dup(1), "w")
    parsed_version = None
    for line in sys.stdin:
        command, options, version, environment, directory, output_path = json.loads(line)
        os.environ.clear()
        os.environ.update(environment)
        os.chdir(directory)
        with Path(output_path).open("w") as output_file:
            for descriptor in (1, 2):
                os.dup2(output_file.fileno(), descriptor)
        if version != parsed_version:
            result = dbtRunner().invoke(["parse", *options, *_get_parse_cache_options(options[0])])
            parsed_version = version if result.success else None
        child_pid = os.fork()
        if not child_pid:
            if result.success:
                result = dbtRunner(result.result).invoke([*command, *options])
            print(result.exception or "", flush=True)
            os._exit(not result.success)
        print(os.waitpid(child_pid, 0)[1], file=status_pipe, flush=True)
    os._exit(0)


if __name__ == "__main__":
    _serve_jobs()
