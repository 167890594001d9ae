"""Tests the embedding judge with a minimal bag-of-words ONNX model."""

import asyncio
import hashlib
import io
import json
import zipfile

import numpy as np
import pytest

from storyprobe.pipeline.studies import load_plan
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.providers.local.embedding import EmbeddingProvider
from tests.tasks.similarity.helpers import (
    JUDGE,
    SEMEVAL_DIRECTORY,
    list_requests,
    make_plan,
    store_responses,
)
from tests.workspace import Workspace

tokenizers = pytest.importorskip("tokenizers")
pytestmark = pytest.mark.xdist_group("judge_embedding")

WORDS = ["?", "sea", "storm", "ship", "king", "war", "crown", "love", "loss", "home", "end"]
MODEL_TEMPLATE = '[[models]]\nname = "{}"\nprovider = "embedding"\nmodel = "{}"\n'
POOLING_FILE, PROMPTS_FILE = "1_Pooling/config.json", "config_sentence_transformers.json"
LONG_STORY = "sea " * 600 + "end " * 700
TRIPLE_ROWS = [
    ("sea storm", "sea ship", "king war", True),
    (LONG_STORY, "sea", "end", False),
    ("love loss", None, "home", True),
    ("king", "war", "war", True),
    ("king crown", "king", "love", False),
]


def encode_protobuf_message(*fields):
    """Encode a protobuf message, so that ONNX files can be written without `onnx`."""

    def encode_varint(value):
        if value < 128:
            return bytes([value])
        return bytes([value % 128 + 128]) + encode_varint(value // 128)

    return b"".join(
        encode_varint(tag << 3) + encode_varint(value)
        if isinstance(value, int)
        else encode_varint(tag << 3 | 2) + encode_varint(len(value)) + value
        for tag, value in fields
    )


def write_model(directory, scale=1):
    vocabulary_size = len(WORDS)
    embedding_table = (scale * np.eye(vocabulary_size, dtype="<f4")).tobytes()
    graph = encode_protobuf_message(
        (
            1,
            encode_protobuf_message(
                (1, b"table"), (1, b"input_ids"), (2, b"states"), (4, b"Gather")
            ),
        ),
        (2, b"tiny"),
        (
            5,
            encode_protobuf_message(
                (1, vocabulary_size),
                (1, vocabulary_size),
                (2, 1),
                (8, b"table"),
                (9, embedding_table),
            ),
        ),
        (
            11,
            encode_protobuf_message(
                (1, b"input_ids"),
                (2, encode_protobuf_message((1, encode_protobuf_message((1, 7))))),
            ),
        ),
        (
            12,
            encode_protobuf_message(
                (1, b"states"), (2, encode_protobuf_message((1, encode_protobuf_message((1, 1)))))
            ),
        ),
    )
    directory.mkdir(exist_ok=True)
    (directory / "model.onnx").write_bytes(
        encode_protobuf_message((1, 8), (7, graph), (8, encode_protobuf_message((2, 13))))
    )
    vocabulary = {word: token_id for token_id, word in enumerate(WORDS)}
    tokenizer = {
        "version": "1.0",
        "truncation": {"max_length": 128, "strategy": "LongestFirst", "stride": 0},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "?"},
    }
    (directory / "tokenizer.json").write_text(json.dumps(tokenizer))
    (directory / "1_Pooling").mkdir(exist_ok=True)
    (directory / POOLING_FILE).write_text(
        '{"pooling_mode_mean_tokens": true, "pooling_mode_cls_token": 0}'
    )


def send_first_request(plan):
    provider = EmbeddingProvider(plan.study.models[0])
    return asyncio.run(provider.send(list_requests(plan, "embedding")[0], 0)).body


def build_rows(value_rows):
    column_names = ("anchor_text", "text_a", "text_b", "text_a_is_closer")
    return [dict(zip(column_names, row, strict=True)) for row in value_rows]


@pytest.fixture(scope="module")
def workspace_with_embeddings(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("embedding"))
    write_model(workspace.directory / "tiny")
    workspace.write("b.csv", "id,text\n1,home\n2,\n3,sea storm\n4,home\n")
    make_plan(
        workspace,
        "s",
        build_rows(TRIPLE_ROWS),
        'stories = "b.csv"',
        MODEL_TEMPLATE.format("m", "tiny"),
    )
    assert "a text is missing in row 3" in workspace.run("collect", workspace.directory / "s.toml")
    for scale, value_rows in (
        (1, TRIPLE_ROWS[:1]),
        (2, [TRIPLE_ROWS[0], ("sea storm", "sea", "king", True)]),
    ):
        write_model(workspace.directory / "tiny", scale)
        make_plan(
            workspace, "changed", build_rows(value_rows), models=MODEL_TEMPLATE.format("m", "tiny")
        )
        workspace.run("collect", "changed.toml")
    make_plan(
        workspace, "ensemble", build_rows(TRIPLE_ROWS), models=MODEL_TEMPLATE.format("m", "tiny")
    )
    workspace.run("collect", "ensemble.toml")
    vote_settings = '[vote]\nmethod = "no_monologue"\nmodels = ["m", "judge"]\nsamples = 2'
    models = MODEL_TEMPLATE.format("m", "tiny") + JUDGE
    plan = make_plan(
        workspace,
        "ensemble",
        build_rows(TRIPLE_ROWS),
        f'methods = ["majority_vote"]\n{vote_settings}',
        models,
    )
    store_responses(workspace, plan, "no_monologue", lambda r: "ab"[int(r.unit[-1]) - 1])
    workspace.run("build")
    return workspace


def test_higher_cosine_determines_verdict_and_tie_has_no_verdict(workspace_with_embeddings):
    assert workspace_with_embeddings.sql(
        "select status, closer, round(cosine_a, 5) from judge_scores where study = 's'"
        " order by triple_row"
    ) == [
        ("valid", "A", 0.5),
        ("valid", "B", round(6 / np.hypot(6, 7), 5)),
        ("missing_text", None, None),
        ("tie", None, 0),
        ("valid", "A", round(0.5**0.5, 5)),
    ]
    assert "m (embedding) got 50.0% of 4 triples right" in workspace_with_embeddings.run(
        "stats", "s"
    )


def test_embedding_model_votes_once(workspace_with_embeddings):
    assert workspace_with_embeddings.sql(
        "select model, closer, 3 * agreement from judgments where method = 'majority_vote'"
        " order by triple_row"
    ) == [("m+judge", *vote) for vote in [("A", 2), ("B", 2), (None, None), ("A", 1), ("A", 2)]]


def test_vectors_from_different_weights_are_not_compared(workspace_with_embeddings):
    query = "select status from judgments where study = 'changed' order by triple_row"
    assert workspace_with_embeddings.sql(query) == [("valid",), ("wrong_model",)]


def test_submission_rows_match_input_order_in_both_tracks(workspace_with_embeddings):
    output = workspace_with_embeddings.run("export", "s", "--format", "semeval")
    assert "hold `true`: 3, 4." in output and "hold a constant one: 2." in output
    with zipfile.ZipFile(workspace_with_embeddings.directory / "exports/s-semeval.zip") as archive:
        lines = archive.read("track_a.jsonl").splitlines()
        vectors = np.load(io.BytesIO(archive.read("track_b.npy")))
    assert [json.loads(line)["text_a_is_closer"] for line in lines] == [1, 0, 1, 1, 1]
    assert [WORDS[token_id] for token_id in vectors.argmax(axis=1)] == ["home", "?", "sea", "home"]
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)


def test_model_directory_is_not_stored(workspace_with_embeddings):
    stored_rows = workspace_with_embeddings.sql("from raw.plans") + workspace_with_embeddings.sql(
        "from raw.arms"
    )
    assert str(workspace_with_embeddings.directory) not in repr(stored_rows)


@pytest.mark.parametrize(
    ("content", "error_pattern"), [(None, "onnx/model.onnx"), (b"junk", "INVALID_PROTOBUF")]
)
def test_invalid_model_directory_raises_user_error(workspace, content, error_pattern):
    write_model(workspace.directory / "tiny")
    weights_path = workspace.directory / "tiny/model.onnx"
    weights_path.write_bytes(content) if content else weights_path.unlink()
    plan = make_plan(
        workspace, "s", build_rows(TRIPLE_ROWS), models=MODEL_TEMPLATE.format("m", "tiny")
    )
    with pytest.raises(UserError, match=error_pattern):
        EmbeddingProvider(plan.study.models[0])


def test_special_tokens_are_added_to_each_window(workspace):
    write_model(directory := workspace.directory / "tiny")
    post_processor = {"type": "BertProcessing", "cls": ["king", 4], "sep": ["war", 5]}
    tokenizer = json.loads((directory / "tokenizer.json").read_text()) | {
        "post_processor": post_processor
    }
    (directory / "tokenizer.json").write_text(json.dumps(tokenizer))
    plan = make_plan(
        workspace, "s", build_rows(TRIPLE_ROWS[1:2]), models=MODEL_TEMPLATE.format("m", "tiny")
    )
    body = send_first_request(plan)
    token_counts = np.array([0, 600, 0, 0, 6, 6, 0, 0, 0, 0, 700])
    assert json.loads(body)["embedding"] == pytest.approx(
        token_counts / np.linalg.norm(token_counts), abs=1e-6
    )


def embed_first_story(workspace, file_overrides, extra_body="", model_name="tiny"):
    write_model(directory := workspace.directory / model_name)
    for file_name, content in file_overrides.items():
        if content:
            (directory / file_name).write_text(json.dumps(content))
        else:
            (directory / file_name).unlink()
    models = MODEL_TEMPLATE.format("m", model_name) + (
        extra_body and f"extra_body = {{ {extra_body} }}"
    )
    plan = make_plan(workspace, "s", build_rows(TRIPLE_ROWS[:1]), models=models)
    return json.loads(send_first_request(plan))


@pytest.mark.parametrize(
    ("file_overrides", "extra_body", "model_name", "expected_words"),
    [
        ({}, "", "tiny", "sea storm"),
        ({POOLING_FILE: None}, "", "all-MiniLM-L6-v2", "sea storm"),
        ({POOLING_FILE: {"pooling_mode_cls_token": True}}, "", "tiny", "sea"),
        ({POOLING_FILE: {"pooling_mode": "lasttoken"}}, "", "tiny", "storm"),
        ({POOLING_FILE: None}, "pooling = 'cls'", "tiny", "sea"),
        (
            {PROMPTS_FILE: {"prompts": {"query": "war ", "STS": "king "}}},
            "",
            "tiny",
            "sea storm king",
        ),
        ({PROMPTS_FILE: {"prompts": {"query": "war "}}}, "prefix = ''", "tiny", "sea storm"),
        ({}, "prefix = 'love '", "tiny", "sea storm love"),
        ({}, "", "e5-small-v2", "? sea storm"),
    ],
)
def test_repository_pooling_and_prefix_are_applied(
    workspace, file_overrides, extra_body, model_name, expected_words
):
    body = embed_first_story(workspace, file_overrides, extra_body, model_name)
    assert [
        WORDS[token_id] for token_id in np.flatnonzero(body["embedding"])
    ] == expected_words.split()
    # Format 1 stored this hash with every vector, and always used mean pooling.
    weights_bytes = (workspace.directory / model_name / "model.onnx").read_bytes()
    legacy_weights_hash = hashlib.sha256(weights_bytes).hexdigest()[:16]
    assert (body["weights"] == legacy_weights_hash) == (expected_words == "sea storm")


@pytest.mark.parametrize(
    ("file_overrides", "extra_body", "error_pattern"),
    [
        ({POOLING_FILE: None}, "", "1_Pooling/config.json"),
        ({POOLING_FILE: {"pooling_mode_max_tokens": True}}, "", "mean, cls, lasttoken"),
        ({"modules.json": [{"type": "sentence_transformers.models.Dense"}]}, "", "models.Dense"),
        ({PROMPTS_FILE: {"prompts": {"query": "war "}}}, "", "prefix ="),
        ({"README.md": "Start each text with 'query: '."}, "", "prefix ="),
        ({}, "polling = 'cls'", "unknown key 'polling'.*pooling"),
    ],
)
def test_unsupported_embedding_config_is_rejected(
    workspace, file_overrides, extra_body, error_pattern
):
    with pytest.raises(UserError, match=error_pattern):
        embed_first_story(workspace, file_overrides, extra_body)


@pytest.mark.skipif(not SEMEVAL_DIRECTORY.exists(), reason="requires the SemEval data set")
def test_semeval_dev_set_is_read_completely(workspace):
    data_settings = f"data = '{SEMEVAL_DIRECTORY}/dev_track_a.jsonl'\n"
    data_settings += f"stories = '{SEMEVAL_DIRECTORY}/dev_track_b.jsonl'"
    study_toml = (
        f"task = 'similarity'\n{data_settings}\n[[models]]\nname = 'm'\nprovider = 'embedding'"
    )
    plan = load_plan(workspace.write("dev.toml", study_toml))
    assert (len(plan.dataset.triples), len(list_requests(plan, "embedding"))) == (200, 479)
    assert not plan.dataset.warnings
