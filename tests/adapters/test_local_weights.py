import json

import gguf
import huggingface_hub
import numpy as np
import pytest

from app.adapters.local.chat import DEFAULT_LOCAL_MODEL
from app.adapters.local.weights import find_weights
from app.kit.errors import SetupError

SIZE = 32
CONFIG = {
    "model_type": "llama",
    "vocab_size": 3,
    "hidden_size": SIZE,
    "intermediate_size": SIZE,
    "num_hidden_layers": 1,
    "num_attention_heads": 8,
    "max_position_embeddings": 64,
    "rms_norm_eps": 1e-5,
}
TOKENIZER = {
    "pre_tokenizer": {"type": "ByteLevel"},
    "model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]},
}


def numbered_rows_as_safetensors() -> bytes:
    rows = np.repeat(np.arange(SIZE, dtype=np.float32), SIZE)
    data = (rows.view(np.uint32) >> 16).astype("<u2").tobytes()
    entry = {"dtype": "BF16", "shape": [SIZE, SIZE], "data_offsets": [0, len(data)]}
    header = json.dumps({"model.layers.0.self_attn.q_proj.weight": entry}).encode()
    return len(header).to_bytes(8, "little") + header + data


@pytest.fixture
def hub(monkeypatch):
    """The files that any repository holds. With none, the hub is unreachable."""
    files = {
        "config.json": json.dumps(CONFIG).encode(),
        "tokenizer.json": json.dumps(TOKENIZER).encode(),
        "model.safetensors": numbered_rows_as_safetensors(),
    }

    def download(_repository, *, local_dir, allow_patterns):
        if not files:
            raise ConnectionError
        local_dir.mkdir(exist_ok=True)
        for name, content in files.items():
            (local_dir / name).write_bytes(content)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return files


@pytest.mark.usefixtures("hub")
def test_a_checkpoint_is_quantized_with_its_heads_interleaved(tmp_path):
    [tensor] = gguf.GGUFReader(find_weights("owner/tiny", tmp_path)).tensors
    row_numbers = gguf.dequantize(tensor.data, tensor.tensor_type)[:, 0].round()
    assert (tensor.name, tensor.tensor_type.name) == ("blk.0.attn_q.weight", "Q8_0")
    assert row_numbers[:8].tolist() == [0, 2, 1, 3, 4, 6, 5, 7]


def test_a_converted_model_needs_neither_the_hub_nor_its_download(hub, tmp_path):
    converted = find_weights("owner/tiny", tmp_path)
    hub.clear()
    assert find_weights("owner/tiny", tmp_path) == converted
    assert list(tmp_path.rglob("*.safetensors")) == []


def test_a_failed_conversion_is_not_taken_for_a_model(hub, tmp_path):
    hub["model.safetensors"] = hub["model.safetensors"][:-10]
    for _ in range(2):
        with pytest.raises(SetupError):
            find_weights("owner/tiny", tmp_path)


def test_another_architecture_is_explained(hub, tmp_path):
    hub["config.json"] = b'{"model_type": "gpt2"}'
    with pytest.raises(SetupError, match=r"not Llama.*GGUF file"):
        find_weights("owner/tiny", tmp_path)


def test_an_unreachable_hub_is_explained(hub, tmp_path):
    hub.clear()
    with pytest.raises(SetupError, match=r"huggingface\.co is reachable"):
        find_weights("owner/tiny", tmp_path)


def test_a_hub_gguf_is_fetched_by_repository_and_file(tmp_path, monkeypatch):
    monkeypatch.setattr(
        huggingface_hub,
        "hf_hub_download",
        lambda repository, filename, cache_dir: cache_dir / repository / "file" / filename,
    )
    found = find_weights("owner/tiny/q4/tiny.gguf", tmp_path)
    assert found == tmp_path / "models/owner/tiny/file/q4/tiny.gguf"


def test_a_missing_file_is_explained(tmp_path):
    with pytest.raises(SetupError, match="neither a file nor a hub name"):
        find_weights(str(tmp_path / "missing.gguf"), tmp_path)


def test_a_large_checkpoint_gets_four_bits(hub, tmp_path):
    hub["config.json"] = json.dumps(CONFIG | {"intermediate_size": 2 * 10**7}).encode()
    weights = find_weights("owner/large", tmp_path)
    [tensor] = gguf.GGUFReader(weights).tensors
    assert (weights.name, tensor.tensor_type.name) == ("owner--large.Q4_0.gguf", "Q4_0")


def test_smollm3_gets_a_template_that_neither_thinks_nor_tells_the_date(hub, tmp_path):
    hub["config.json"] = json.dumps(CONFIG | {"model_type": "smollm3"}).encode()
    hub["chat_template.jinja"] = b"{{ strftime_now('%Y') }}"
    fields = gguf.GGUFReader(find_weights("owner/three", tmp_path)).fields
    assert fields["general.architecture"].contents() == "smollm3"
    assert fields["tokenizer.ggml.pre"].contents() == "smaug-bpe"
    assert "strftime" not in fields["tokenizer.chat_template"].contents()


@pytest.mark.usefixtures("hub")
@pytest.mark.parametrize("downloads", [True, False])
def test_the_default_is_its_makers_file_or_else_converted(tmp_path, monkeypatch, downloads):
    def download(repository, filename, cache_dir):
        if not downloads:
            raise ConnectionError
        return cache_dir / filename

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    name = find_weights(DEFAULT_LOCAL_MODEL, tmp_path).name
    assert name.endswith("q4_k_m.gguf" if downloads else "_0.gguf")
