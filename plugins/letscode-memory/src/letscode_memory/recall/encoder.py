"""Sentence vectors from an ONNX model. Only this module needs the `semantic` extra."""

import hashlib
from pathlib import Path

import numpy
import onnxruntime
from tokenizers import Tokenizer, Truncation

_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_MAX_TOKENS = 256


class Encoder:
    def __init__(self, folder: Path) -> None:
        weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
        if weights is None or not (folder / "tokenizer.json").is_file():
            raise ValueError("it must hold tokenizer.json, and model.onnx or onnx/model.onnx")
        tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
        tokenizer.truncation, tokenizer.padding = Truncation(max_length=_MAX_TOKENS), None
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        status = weights.stat()
        identity = f"{weights.resolve()!r} {status.st_size} {status.st_mtime_ns}"
        self.name = hashlib.sha256(identity.encode()).hexdigest()[:12]
        """Vectors that were cached under another name cannot be compared with this model's."""
        self.encode("A model that loads may still fail to run.")

    def encode(self, text: str) -> bytes:
        ids = numpy.array([list(self._tokenizer.encode(text).ids) or [0]], dtype=numpy.int64)
        known = {
            "input_ids": ids,
            "attention_mask": numpy.ones_like(ids),
            "token_type_ids": numpy.zeros_like(ids),
        }
        inputs = {wanted.name: known[wanted.name] for wanted in self._session.get_inputs()}
        for_each_token = self._session.run(None, inputs)[0]
        mean = for_each_token.reshape(-1, for_each_token.shape[-1]).mean(axis=0)
        return bytes((mean / (numpy.linalg.norm(mean) or 1)).astype(numpy.float16).tobytes())


class Space:
    """The notes' vectors, less what they all have in common."""

    def __init__(self, vectors: dict[str, bytes]) -> None:
        self._keys = list(vectors)
        matrix = numpy.frombuffer(b"".join(vectors.values()), numpy.float16)
        matrix = matrix.reshape(len(vectors), -1).astype(numpy.float32)
        self._mean = matrix.mean(axis=0)
        centred = matrix - self._mean
        self._matrix = centred / (numpy.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)

    def nearest(self, vector: bytes, limit: int) -> dict[str, float]:
        """Score the nearest notes by how far each is above the average, in standard deviations."""
        cosines = self._matrix @ (numpy.frombuffer(vector, numpy.float16) - self._mean)
        scores = (cosines - cosines.mean()) / (cosines.std() + 1e-9)
        return {self._keys[n]: float(scores[n]) for n in numpy.argsort(-scores)[:limit]}
