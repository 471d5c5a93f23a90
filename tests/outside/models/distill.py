"""Distils a model2vec model from MiniLM, by model2vec's recipe but with no PyTorch.

Usage: distill.py FOLDER
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from safetensors.numpy import save_file

# The ONNX export of sentence-transformers/all-MiniLM-L6-v2.
TEACHER = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 256
BATCH = 512
SMOOTHING = 1e-4


def embed_each_token(vocabulary):
    session = onnxruntime.InferenceSession(hf_hub_download(TEACHER, "onnx/model.onnx"))
    first, last = vocabulary["[CLS]"], vocabulary["[SEP]"]
    texts = np.array([[first, token, last] for token in range(len(vocabulary))], np.int64)
    vectors = []
    for ids in np.array_split(texts, len(texts) // BATCH):
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        vectors.append(session.run(None, inputs)[0].mean(axis=1))
    return np.concatenate(vectors)


def principal_components(table):
    centred = table - table.mean(axis=0)
    _, axes = np.linalg.eigh(centred.T @ centred)
    return centred @ axes[:, ::-1][:, :DIMENSIONS]


def rarity(count):
    """A vocabulary is roughly in order of frequency, which Zipf's law then estimates."""
    frequency = 1 / np.arange(2, count + 2)
    return SMOOTHING / (SMOOTHING + frequency / frequency.sum())


def main(folder):
    tokenizer = Path(hf_hub_download(TEACHER, "tokenizer.json"))
    table = embed_each_token(json.loads(tokenizer.read_bytes())["model"]["vocab"])
    table = principal_components(table) * rarity(len(table))[:, None]
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(tokenizer, folder / "tokenizer.json")
    save_file({"embeddings": np.ascontiguousarray(table, np.float16)}, folder / "model.safetensors")
    config = {"model_type": "model2vec", "hidden_dim": DIMENSIONS, "normalize": True}
    (folder / "config.json").write_text(json.dumps(config))


main(Path(sys.argv[1]))
