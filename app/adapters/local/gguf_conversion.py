"""Converting a Llama or SmolLM3 checkpoint to a quantized GGUF file, without torch."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import SafetensorsLocal
from numpy.typing import NDArray

Json = dict[str, Any]

_Q8_0 = gguf.GGMLQuantizationType.Q8_0
_Q4_0 = gguf.GGMLQuantizationType.Q4_0
_BLOCK = gguf.GGML_QUANT_SIZES[_Q8_0][0]
# Under this many weights in its layers, a model loses too much at 4 bits, and is small at 8.
_WEIGHTS_FOR_4_BITS = 10**9
# llama.cpp knows a way of splitting text only by name.
_PRE_TOKENIZERS: dict[tuple[str, ...], str] = {
    ("Digits", "ByteLevel"): "smollm",
    ("ByteLevel",): "gpt-2",
}
# SmolLM3's own template thinks aloud, and tells the model the host's date, which is not hers.
_SMOLLM3_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% if message.role == 'assistant' %}{{ '<think>\\n\\n</think>\\n' }}{% endif %}"
    "{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n<think>\\n\\n</think>\\n' }}"
    "{% endif %}"
)


class UnconvertibleError(Exception):
    """The message says what about the checkpoint this converter cannot handle."""


def check_convertible(checkpoint: Path) -> None:
    """Needs only the checkpoint's JSON files, so it can run before the weights are fetched."""
    config = _read_json(checkpoint / "config.json")
    if config.get("model_type") not in ("llama", "smollm3"):
        raise UnconvertibleError("its architecture is not Llama or SmolLM3")
    if config.get("rope_scaling") or _rope(config).get("rope_type", "default") != "default":
        raise UnconvertibleError("it uses RoPE scaling")
    _pre_tokenizer(config, _read_json(checkpoint / "tokenizer.json"))


def quantization_for(checkpoint: Path) -> gguf.GGMLQuantizationType:
    config = _read_json(checkpoint / "config.json")
    width = config["hidden_size"]
    weights = config["num_hidden_layers"] * width * (4 * width + 3 * config["intermediate_size"])
    return _Q4_0 if weights >= _WEIGHTS_FOR_4_BITS else _Q8_0


def convert_to_gguf(checkpoint: Path, target: Path) -> None:
    check_convertible(checkpoint)
    config = _read_json(checkpoint / "config.json")
    writer = gguf.GGUFWriter(target, config["model_type"], use_temp_file=True)
    try:
        writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quantization_for(checkpoint).name}"])
        _add_architecture(writer, config)
        _add_tokenizer(writer, checkpoint, config)
        _add_tensors(writer, checkpoint, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _add_architecture(writer: gguf.GGUFWriter, config: Json) -> None:
    head_size = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(_key_heads(config))
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(float(_rope(config).get("rope_theta", 10_000)))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, config: Json) -> None:
    vocabulary_size = config["vocab_size"]
    tokenizer = _read_json(checkpoint / "tokenizer.json")
    tokens = [f"[PAD{index}]" for index in range(vocabulary_size)]
    kinds = [gguf.TokenType.UNUSED] * vocabulary_size
    for token, index in tokenizer["model"]["vocab"].items():
        tokens[index], kinds[index] = token, gguf.TokenType.NORMAL
    for added in tokenizer.get("added_tokens", []):
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_pre_tokenizer(config, tokenizer))
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    special = gguf.SpecialVocab(checkpoint, load_merges=True)
    if config["model_type"] == "smollm3":
        special.chat_template = _SMOLLM3_TEMPLATE
    special.add_to_gguf(writer, quiet=True)


def _add_tensors(writer: gguf.GGUFWriter, checkpoint: Path, config: Json) -> None:
    files = sorted(checkpoint.glob("model*.safetensors"))
    if not files:
        raise UnconvertibleError("it has no safetensors weights")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    layer_type = quantization_for(checkpoint)
    for source_name, tensor in _read_tensors(files):
        name = names.get_name(source_name, try_suffixes=(".weight", ".bias"))
        if name is None:
            raise UnconvertibleError(f"it has an unknown tensor, {source_name}")
        if ".attn_q." in name:
            tensor = _interleave_rotary_halves(tensor, config["num_attention_heads"])
        elif ".attn_k." in name:
            tensor = _interleave_rotary_halves(tensor, _key_heads(config))
        if tensor.ndim == 2 and tensor.shape[1] % _BLOCK == 0:
            stored_type = layer_type if name.startswith("blk.") else _Q8_0
            writer.add_tensor(name, gguf.quantize(tensor, stored_type), raw_dtype=stored_type)
        else:
            writer.add_tensor(name, tensor)


def _interleave_rotary_halves(tensor: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """The checkpoint rotates a head's first half with its second; llama.cpp rotates neighbours."""
    halves = tensor.reshape(heads, 2, -1, *tensor.shape[1:])
    return halves.swapaxes(1, 2).reshape(tensor.shape)


def _read_tensors(files: list[Path]) -> Iterator[tuple[str, NDArray[np.float32]]]:
    for path in files:
        for name, stored in SafetensorsLocal(path).tensors.items():
            if stored.dtype not in ("F32", "F16", "BF16"):
                raise UnconvertibleError(f"its weights are stored as {stored.dtype}")
            rows = np.asarray(stored.mmap_bytes()).reshape(*stored.shape[:-1], -1)
            yield name, gguf.dequantize(rows, gguf.GGMLQuantizationType[stored.dtype])


def _pre_tokenizer(config: Json, tokenizer: Json) -> str:
    if config["model_type"] == "smollm3":
        return "smaug-bpe"
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = tuple(step.get("type") for step in splitter.get("pretokenizers", [splitter]))
    if steps not in _PRE_TOKENIZERS:
        raise UnconvertibleError("its tokenizer is not of the SmolLM or GPT-2 kind")
    return _PRE_TOKENIZERS[steps]


def _key_heads(config: Json) -> int:
    return int(config.get("num_key_value_heads") or config["num_attention_heads"])


def _rope(config: Json) -> Json:
    """Newer checkpoints nest what older ones keep at the top."""
    return config.get("rope_parameters") or config


def _read_json(path: Path) -> Json:
    if not path.is_file():
        raise UnconvertibleError(f"it has no {path.name}")
    document: Json = json.loads(path.read_bytes())
    return document
