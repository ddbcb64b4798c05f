"""A tiny Whisper with random weights, and a plain NumPy Whisper to check graphs against."""

import json

import numpy as np
from safetensors.numpy import save_file
from scipy.special import erf, log_softmax, softmax

WIDTH, HIDDEN, HEADS, MELS, START, LANGUAGES = 32, 48, 4, 80, 3, {"<|eu|>": 6, "<|en|>": 4, "<|es|>": 5}
DEPTH = {"encoder": 6, "decoder": 2}


def write_random_whisper(folder, depth=DEPTH, hidden=HIDDEN, languages=LANGUAGES):
    """Writes a checkpoint in transformers' layout into `folder`, and returns its weights."""
    rng, weights = np.random.default_rng(0), {}

    def affine(name, *shape):
        weights[f"{name}.weight"] = rng.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        if not name.endswith("k_proj"):
            weights[f"{name}.bias"] = 0.2 * rng.normal(size=shape[0])

    def norm(name):
        weights[f"{name}.weight"], weights[f"{name}.bias"] = rng.normal([[1], [0]], 0.2, (2, WIDTH))

    affine("encoder.conv1", WIDTH, MELS, 3)
    affine("encoder.conv2", WIDTH, WIDTH, 3)
    for name, rows in [("encoder.embed_positions", 600), ("decoder.embed_positions", 4)]:
        weights[f"{name}.weight"] = 0.3 * rng.normal(size=(rows, WIDTH))
    weights["decoder.embed_tokens.weight"] = 0.3 * rng.normal(size=(5 + len(languages), WIDTH))
    for side, attentions in [("encoder", ["self_attn"]), ("decoder", ["self_attn", "encoder_attn"])]:
        norm(f"{side}.layer_norm")
        for layer in (f"{side}.layers.{index}" for index in range(depth[side])):
            for attention in attentions:
                norm(f"{layer}.{attention}_layer_norm")
                for part in ("q", "k", "v", "out"):
                    affine(f"{layer}.{attention}.{part}_proj", WIDTH, WIDTH)
            norm(f"{layer}.final_layer_norm")
            affine(f"{layer}.fc1", hidden, WIDTH)
            affine(f"{layer}.fc2", WIDTH, hidden)

    config = {f"{side}_layers": layers for side, layers in depth.items()}
    config |= {"encoder_attention_heads": HEADS, "decoder_start_token_id": START}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "generation_config.json").write_text(json.dumps({"lang_to_id": languages}))
    save_file({f"model.{k}": v.astype(np.float32) for k, v in weights.items()}, folder / "model.safetensors")
    return weights


def standardized(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def gelu(x):
    return x * (1 + erf(x / np.sqrt(2))) / 2


def slow_whisper(w, mel, pooling):
    """The frames and the pooled row of an unpadded window, by the textbook."""

    def linear(x, name):
        return x @ w[f"{name}.weight"].T + w.get(f"{name}.bias", 0)

    def norm(x, name):
        return standardized(x) * w[f"{name}.weight"] + w[f"{name}.bias"]

    def convolve(x, name, stride):
        padded = np.pad(x, ((1, 1), (0, 0)))
        taps = [
            np.einsum("oik,ki->o", w[f"{name}.weight"], padded[t : t + 3]) for t in range(0, len(x), stride)
        ]
        return gelu(np.array(taps) + w[f"{name}.bias"])

    def attend(x, name, memory=None):
        x = norm(x, f"{name}_layer_norm")
        memory = x if memory is None else memory
        q, k, v = (
            np.hsplit(linear(y, f"{name}.{p}_proj"), HEADS) for p, y in zip("qkv", (x, memory, memory))
        )
        heads = [softmax(a @ b.T / np.sqrt(WIDTH / HEADS), axis=1) @ c for a, b, c in zip(q, k, v)]
        return linear(np.hstack(heads), f"{name}.out_proj")

    def layers(x, side, memory=None):
        for layer in (f"{side}.layers.{index}" for index in range(DEPTH[side])):
            x = x + attend(x, f"{layer}.self_attn")
            if memory is not None:
                x = x + attend(x, f"{layer}.encoder_attn", memory)
            hidden = gelu(linear(norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1"))
            x = x + linear(hidden, f"{layer}.fc2")
            yield x, hidden

    x = convolve(convolve(mel, "encoder.conv1", 1), "encoder.conv2", 2)
    states, hidden = zip(*layers(x + w["encoder.embed_positions.weight"][: len(x)], "encoder"))
    tokens = w["decoder.embed_tokens.weight"]
    start = tokens[START] + w["decoder.embed_positions.weight"][:1]
    *_, ((last,), _) = layers(start, "decoder", norm(states[-1], "encoder.layer_norm"))
    means = [pooling @ rows for rows in (hidden[2], hidden[3], standardized(states[5]))]
    languages = log_softmax(tokens[4:7] @ norm(last, "decoder.layer_norm"))
    return standardized(states[4]), np.concatenate([*means, standardized(last), languages])
