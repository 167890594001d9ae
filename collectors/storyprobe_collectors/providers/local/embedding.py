"""The provider for ONNX sentence-embedding models. Importable without the `embed` extra."""

import asyncio
import json
import math

import numpy as np

from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.identity import hash_content
from storyprobe_collectors.providers.base import Provider, Response
from storyprobe_collectors.providers.endpoint import Endpoint
from storyprobe_collectors.providers.local import embedding_config, hub
from storyprobe_collectors.request import Request

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
WEIGHT_FILES = ["onnx/model.onnx", "model.onnx"]
# The default model is trained on up to 256 tokens, including two special tokens.
WINDOW_TOKENS = 254


class EmbeddingProvider(Provider):
    envelope = "embedding"
    fixed_concurrency = 1

    def __init__(self, model: ModelConfig) -> None:
        super().__init__(model, Endpoint())
        source = model.model or DEFAULT_MODEL
        options = hub.parse_extra_body(embedding_config.EmbeddingOptions, model)
        patterns = [*WEIGHT_FILES, "tokenizer.json", *embedding_config.CONFIG_FILES]
        try:
            import onnxruntime
            from tokenizers import Tokenizer

            directory = hub.resolve_directory(model, source, patterns, revision=None)
        except ImportError as error:
            raise UserError(f"{error}. Run `make install EXTRAS=embed`.") from None
        paths = [directory / name for name in WEIGHT_FILES if (directory / name).is_file()]
        if not paths or not (directory / "tokenizer.json").is_file():
            raise UserError(f"{source!r} requires tokenizer.json and {' or '.join(WEIGHT_FILES)}.")
        onnxruntime.disable_telemetry_events()
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1  # Keeps floating-point sums reproducible.
        try:
            self._pooling, self._prefix = embedding_config.read_config(directory, source, options)
            self._tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
            self._tokenizer.no_truncation()  # Many tokenizer files truncate at 128 tokens.
            self._tokenizer.no_padding()
            self._onnx = onnxruntime.InferenceSession(paths[0], settings, ["CPUExecutionProvider"])
            self._embed_text("A trial.")
        except Exception as error:  # The libraries have no common exception class.
            raise UserError(f"Cannot load embedding model {source!r}: {error}") from None
        # SQL compares only vectors with equal hashes. Legacy data has mean pooling and no prefix.
        self._model_hash = hub.hash_file(paths[0])[:16]
        if self._pooling != "mean" or self._prefix:
            self._model_hash = hash_content(self._model_hash, self._pooling, self._prefix)

    async def send(self, request: Request, response_index: int) -> Response:
        embedding = await asyncio.to_thread(self._embed_text, request.prompt)
        return Response(200, json.dumps({"weights": self._model_hash, "embedding": embedding}))

    def _embed_text(self, text: str) -> list[float]:
        """Return the normalized sum over equal windows, each with the prefix and special tokens."""
        text_ids = self._tokenizer.encode(self._prefix + text, add_special_tokens=False).ids
        all_ids = self._tokenizer.encode(self._prefix + text).ids
        start = next(i for i in range(len(all_ids) + 1) if all_ids[i:][: len(text_ids)] == text_ids)
        prefix_length = len(self._tokenizer.encode(self._prefix.rstrip(), add_special_tokens=False))
        body_ids = text_ids[prefix_length:]
        vectors = []
        for window in np.array_split(body_ids, max(1, math.ceil(len(body_ids) / WINDOW_TOKENS))):
            tokens = [*all_ids[: start + prefix_length], *window, *all_ids[start + len(text_ids) :]]
            inputs = {
                "input_ids": np.array([tokens], np.int64),
                "attention_mask": np.ones((1, len(tokens)), np.int64),
                "token_type_ids": np.zeros((1, len(tokens)), np.int64),
                "position_ids": np.arange(len(tokens))[None],
            }
            inputs = {node.name: inputs[node.name] for node in self._onnx.get_inputs()}
            [states] = self._onnx.run(None, inputs)[0]
            if states.ndim != 2:
                raise ValueError(f"expected a vector per token, got output shape {states.shape}")
            states_by_pooling = {"mean": states, "cls": states[:1], "lasttoken": states[-1:]}
            vectors.append(states_by_pooling[self._pooling].sum(axis=0, dtype=float))
        vector = np.sum(vectors, axis=0)
        return [round(value, 7) for value in (vector / (np.linalg.norm(vector) or 1)).tolist()]
