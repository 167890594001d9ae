"""Signals, concurrent collectors, locks and a full disk neither lose nor duplicate a response."""

import errno
import os
import signal
import subprocess
import sys

import pytest

from storyprobe_collectors.storage import journal, loader, warehouse
from storyprobe_collectors.storage.records import DocumentRecord
from tests.collectors.helpers import (
    PRICE,
    get_response_histogram,
    start_process,
    sum_charged_usd,
    wait_until,
    write_study,
)
from tests.servers import ModelResponse, build_valid_selection


def create_delayed_responder(delay_seconds):
    return lambda call: ModelResponse(build_valid_selection(call), delay_seconds=delay_seconds)


def write_segment(workspace, *document_ids):
    with journal.open_journal(workspace.path, "s") as journal_writer:
        for document_id in document_ids:
            journal_writer.append(DocumentRecord(document_id, "k", f"{document_id}'\0\n"))
    return journal.list_segments(workspace.path)[-1]


def test_only_requests_in_flight_are_resent_after_sigkill(workspace, server, stub_parser):
    server.respond = create_delayed_responder(0.02)
    model_table = server.format_model_table(concurrency=4, price=PRICE)
    study_path = write_study(workspace, model_table, replications=30, budget_usd=50)
    for call_count in (1, 45):
        # `stub_parser` does not apply to a subprocess.
        process = start_process(workspace, "collect", study_path, "--keep-buying")
        wait_until(lambda call_count=call_count: len(server.calls) >= call_count)
        process.kill()
        process.communicate()
    with journal.list_segments(workspace.path)[-1].open("a") as file:
        file.write('{"attempts":{"attempt_id":"partial')
    workspace.run("collect", study_path)
    assert get_response_histogram(workspace) == {1: 120}
    [(unresolved_count, reserved_usd)] = workspace.sql(
        "select count(*), sum(reserved_usd) from raw.intents"
        " anti join raw.attempts using (attempt_id)"
    )
    assert len(server.calls) - 120 <= unresolved_count <= 2 * 4
    output = workspace.run("status")
    assert f"${reserved_usd:.2f} for attempts with no reported cost" in output
    assert f"Spent: ${sum_charged_usd(workspace) + reserved_usd:.2f}" in output


def test_sigint_waits_for_requests_in_flight(workspace, server):
    server.respond = create_delayed_responder(0.5)
    study_path = write_study(workspace, server.format_model_table(), replications=50)
    process = start_process(workspace, "collect", study_path)
    wait_until(lambda: server.calls)
    process.send_signal(signal.SIGINT)
    output = process.communicate()[0]
    assert process.returncode == 130
    assert "Traceback" not in output
    assert get_response_histogram(workspace) == {1: len(server.calls)}
    assert len(server.calls) < 200


def test_second_sigint_cancels_requests_in_flight(workspace, server):
    server.respond = create_delayed_responder(600)
    study_path = write_study(workspace, server.format_model_table("qwen"))
    process = start_process(workspace, "collect", study_path)
    wait_until(lambda: server.calls)
    process.send_signal(signal.SIGINT)
    assert "Ctrl-C again" in process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[0]
    assert process.returncode == 130


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP])
def test_signal_stops_collection_when_stdout_is_closed(workspace, server, signal_number):
    server.respond = create_delayed_responder(0.3)
    study_path = write_study(workspace, server.format_model_table(), replications=100)
    process = start_process(workspace, "collect", study_path)
    wait_until(lambda: server.calls)
    process.stdout.close()
    process.send_signal(signal_number)
    process.wait()
    assert get_response_histogram(workspace) == {1: len(server.calls)}
    assert len(server.calls) < 200


def test_concurrent_collectors_send_each_request_once(workspace, server):
    server.respond = create_delayed_responder(0.1)
    study_path = write_study(workspace, server.format_model_table(), replications=20)
    process = start_process(workspace, "collect", study_path)
    wait_until(lambda: server.calls)
    workspace.run("collect", study_path)
    process.communicate()
    assert process.returncode == 0
    assert len(server.calls) == 80


def test_full_disk_preserves_earlier_responses(workspace, server, monkeypatch):
    original_write = os.write

    def write_until_full(descriptor, data):
        if len(server.calls) > 20 and b'"attempt_id"' in data:
            original_write(descriptor, data[:30])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return original_write(descriptor, data)

    study_path = write_study(workspace, server.format_model_table(concurrency=1), replications=10)
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", write_until_full)
        assert os.strerror(errno.ENOSPC) in workspace.run("collect", study_path, code=1)
    assert "Collected 20 new" in workspace.run("collect", study_path)
    assert len(server.calls) == 41


def test_collection_continues_while_warehouse_is_locked(workspace, server):
    workspace.run("collect", write_study(workspace, server.format_model_table()))
    script = (
        f"import duckdb; db = duckdb.connect({str(workspace.path)!r}); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as lock_holder:
        lock_holder.stdout.readline()
        study_path = write_study(workspace, server.format_model_table(), replications=3)
        assert "in the journal" in workspace.run("collect", study_path)
        assert "12 of 12" in workspace.run("status")
        lock_holder.communicate(b"\n")
    assert get_response_histogram(workspace) == {1: 12}
    assert len(server.calls) == 12
    assert not journal.list_segments(workspace.path)


def test_sql_and_build_work_during_collection(workspace, server):
    server.respond = lambda call: ModelResponse(
        build_valid_selection(call), delay_seconds=600 if len(server.calls) > 6 else 0
    )
    study_path = write_study(workspace, server.format_model_table(concurrency=1))
    process = start_process(workspace, "collect", study_path)
    try:
        wait_until(lambda: len(server.calls) == 7)
        workspace.run("build")
        query = "select status, count(*) from runs group by 1 order by 1"
        rows = workspace.run("sql", query, "--format", "csv").split()[1:]
        assert rows == ["pending,2", "valid,6"]
        failed_attempts = workspace.sql("select failure, cost_usd from attempts where failure > ''")
        assert failed_attempts == [("unresolved", 0)]
        assert process.poll() is None
    finally:
        process.kill()
        process.communicate()


def test_journal_is_loaded_during_collection(workspace, server, monkeypatch):
    call_counts_at_connect = []
    original_connect = warehouse.connect

    def record_connect(*args, **options):
        call_counts_at_connect.append(len(server.calls))
        return original_connect(*args, **options)

    monkeypatch.setattr(loader, "LOAD_INTERVAL_SECONDS", 0.05)
    monkeypatch.setattr(warehouse, "connect", record_connect)
    server.respond = create_delayed_responder(0.1)
    workspace.run("collect", write_study(workspace, server.format_model_table(concurrency=1)))
    assert any(0 < call_count < 8 for call_count in call_counts_at_connect)
    assert get_response_histogram(workspace) == {1: 8}


def test_loading_segment_is_idempotent(workspace):
    segment_path = write_segment(workspace, "a", "b", "a")
    content = segment_path.read_bytes()
    workspace.sql("select 1")
    segment_path.write_bytes(content)
    rows = workspace.sql("select content from raw.documents order by 1")
    assert rows == [("a'\0\n",), ("b'\0\n",)]


def test_corrupt_line_is_skipped_and_its_segment_is_kept(workspace):
    segment_path = write_segment(workspace, "a", "b", "c")
    segment_path.write_bytes(segment_path.read_bytes().replace(b'"b","kind"', b"\xff\0\0"))
    assert workspace.sql("select document_id from raw.documents order by 1") == [("a",), ("c",)]
    assert segment_path.with_suffix(".damaged").exists()


@pytest.mark.parametrize("storage", ["warehouse", "journal"])
def test_newer_format_version_is_rejected(workspace, storage):
    segment_path = write_segment(workspace, "a")
    if storage == "journal":
        segment_path.rename(segment_path.with_name(segment_path.name.replace(".v1", ".v2")))
    else:
        with warehouse.open_read_write(workspace.path) as db:
            db.execute("update raw.format set version = 2")
    assert "Upgrade storyprobe" in workspace.run("status", code=1)


def test_invalid_warehouse_file_is_a_user_error(workspace):
    workspace.path.write_text("Not a database. " * 2000)
    assert f"Cannot open {workspace.path}" in workspace.run("status", code=1)


def test_warehouse_without_tables_is_initialized(workspace):
    warehouse.connect(workspace.path).close()
    workspace.run("collect", write_study(workspace))
    assert get_response_histogram(workspace) == {1: 8}
