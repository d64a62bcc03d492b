"""A real ear: Whisper's published weights, run in NumPy, which spares the tests PyTorch."""

import io
import json
import re
from functools import cache
from pathlib import Path

import av
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import load_file
from scipy.special import erf, softmax
from threadpoolctl import threadpool_limits
from tokenizers import Tokenizer

_WHISPER, _RATE, _HEADS, _LAYERS = "openai/whisper-tiny", 16_000, 6, 4


@threadpool_limits.wrap(limits=1)  # More threads only spin while other tests have the cores.
def heard(recording):
    """What Whisper hears in up to 30 s of English, in lower case and without punctuation."""
    weights, tokenizer, filters = _whisper()
    sound = _encode(weights, _spectrogram(recording, filters))
    start = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|>"
    tokens, memory = tokenizer.encode(start, add_special_tokens=False).ids, {}
    end = tokenizer.token_to_id("<|endoftext|>")
    while tokens[-1] != end and len(tokens) < 100:
        tokens.append(int(_scores(weights, tokens, sound, memory)[: end + 1].argmax()))
    return " ".join(re.findall(r"[\w']+", tokenizer.decode(tokens).lower()))


@cache
def _whisper():
    names = ("model.safetensors", "tokenizer.json", "preprocessor_config.json")
    weights, tokenizer, features = (Path(hf_hub_download(_WHISPER, name)) for name in names)
    return (
        {name.removeprefix("model."): value for name, value in load_file(weights).items()},
        Tokenizer.from_file(str(tokenizer)),
        np.array(json.loads(features.read_text())["mel_filters"]),
    )


def _spectrogram(recording, filters):
    resampler = av.AudioResampler("flt", "mono", _RATE)
    with av.open(io.BytesIO(recording)) as file:
        frames = [part for one in (*file.decode(audio=0), None) for part in resampler.resample(one)]
    samples = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    samples = np.pad(np.pad(samples, (0, 30 * _RATE - len(samples))), 200, "reflect")
    windows = sliding_window_view(samples, 400)[::160][:-1] * np.hanning(401)[:-1]
    levels = np.log10((np.abs(np.fft.rfft(windows)) ** 2 @ filters.T).clip(1e-10))
    return ((levels.clip(levels.max() - 8) + 4) / 4).astype("float32")


def _encode(weights, x):
    for name, stride in (("encoder.conv1", 1), ("encoder.conv2", 2)):
        threes = sliding_window_view(np.pad(x, ((1, 1), (0, 0))), 3, axis=0)[::stride]
        x = _gelu(_linear(weights, name, threes.reshape(len(threes), -1)))
    x = x + weights["encoder.embed_positions.weight"]
    for layer in (f"encoder.layers.{number}" for number in range(_LAYERS)):
        x = _feed_forward(weights, layer, _attend(weights, f"{layer}.self_attn", x))
    return _norm(weights, "encoder.layer_norm", x)


def _scores(weights, tokens, sound, memory):
    """Of each token that could come next. `memory` keeps the sound's keys and values."""
    words, count = weights["decoder.embed_tokens.weight"], len(tokens)
    x = words[tokens] + weights["decoder.embed_positions.weight"][:count]
    future = np.triu(np.full((count, count), -np.inf, "float32"), 1)
    for layer in (f"decoder.layers.{number}" for number in range(_LAYERS)):
        if layer not in memory:
            memory[layer] = _keys_and_values(weights, f"{layer}.encoder_attn", sound)
        x = _attend(weights, f"{layer}.self_attn", x, mask=future)
        x = _attend(weights, f"{layer}.encoder_attn", x, memory[layer])
        x = _feed_forward(weights, layer, x)
    return words @ _norm(weights, "decoder.layer_norm", x[-1])


def _attend(weights, name, x, source=None, mask=0):
    normed = _norm(weights, f"{name}_layer_norm", x)
    keys, values = source or _keys_and_values(weights, name, normed)
    queries = _heads(_linear(weights, f"{name}.q_proj", normed))
    shares = softmax(queries @ keys.mT / queries.shape[-1] ** 0.5 + mask, axis=-1)
    mixed = (shares @ values).swapaxes(0, 1).reshape(x.shape)
    return x + _linear(weights, f"{name}.out_proj", mixed)


def _keys_and_values(weights, name, x):
    return [_heads(_linear(weights, f"{name}.{part}", x)) for part in ("k_proj", "v_proj")]


def _heads(x):
    return x.reshape(len(x), _HEADS, -1).swapaxes(0, 1)


def _feed_forward(weights, layer, x):
    wide = _linear(weights, f"{layer}.fc1", _norm(weights, f"{layer}.final_layer_norm", x))
    return x + _linear(weights, f"{layer}.fc2", _gelu(wide))


def _linear(weights, name, x):
    matrix = weights[f"{name}.weight"]
    return x @ matrix.reshape(len(matrix), -1).T + weights.get(f"{name}.bias", 0)


def _norm(weights, name, x):
    scaled = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    return scaled * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def _gelu(x):
    return x * (1 + erf(x / 2**0.5)) / 2
