"""Whisper's encoder and the first step of its decoder, written as an ONNX graph."""

from collections.abc import Iterator

import numpy as np

from sublid.arrays import Floats
from sublid.encoder.checkpoint import Checkpoint
from sublid.encoder.graph import Graph, Value
from sublid.encoder.padding import Padding

_FIRST_AXIS, _TIME_AXIS = np.array([0]), np.array([1])


class WhisperGraph:
    """Writes a checkpoint into `graph`, for a window of T frames followed by K frames of padding, if any.

    The graph's inputs are "mel" [2 T, mels] and "pooling" [T], the weight of each frame in the pooled means.

    Attributes:
        frames, pooled: the graph's values for sub-word models [T, D] and for classifiers [P].
        languages: its value for the log-posteriors, which are the end of `pooled`.
        states: its values for what enters each encoder layer, and for what leaves the last [1, T + K, D].
        attention: its values for each decoder layer's attention to the frames [heads, T + K].
        layout: the names and sizes of the parts of `pooled`.
    """

    def __init__(self, checkpoint: Checkpoint, padding: Padding | None, quantize: bool) -> None:
        self.graph = graph = Graph(quantize)
        self.layout: dict[str, int] = {}
        self.states: list[str] = []
        self.attention: list[str] = []
        self._checkpoint = checkpoint
        self._weights = checkpoint.weights
        self._parts: list[str] = []
        self.width, self.num_mels, _ = self._weights["encoder.conv1.weight"].shape
        self.num_positions = len(self._weights["encoder.embed_positions.weight"])
        self._padding = padding or Padding(np.zeros((0, 0, self.width)), np.zeros(0, int))

        mel = graph.input("mel", ["F", self.num_mels])
        pooling = graph.input("pooling", ["T"])
        self._length = graph.op("Shape", pooling)
        self._pooling = graph.op("Concat", pooling, np.zeros(len(self._padding.counts)), axis=0)
        once = graph.op("ConstantOfShape", self._length)
        self._log_counts = graph.op("Concat", once, np.log(self._padding.counts), axis=0)

        self.frames, memory = self._encoder(self._embedding(mel))
        self._decoder(memory)
        self.languages = self._parts[-1]
        self.pooled = graph.op("Concat", *self._parts, axis=0)

    def walk(self, mels: list[Floats]) -> Iterator[list[list[Floats]]]:
        """Runs windows [2 T, mels] with one layer in memory at a time, and yields a list of values for each.

        First come `states`, one at a time, and last `languages` followed by `attention`.
        """
        inputs = [{"mel": mel, "pooling": np.zeros(len(mel) // 2, dtype=np.float32)} for mel in mels]
        known = inputs
        for state in self.states:
            yield (found := self.graph.evaluate([state], known))
            known = [given | {state: value} for given, (value,) in zip(inputs, found)]
        yield self.graph.evaluate([self.languages, *self.attention], known)

    def _embedding(self, mel: str) -> str:
        """The two convolutions and the position table: [1, T, D]."""
        op = self.graph.op
        channels = op("Unsqueeze", op("Transpose", mel), _FIRST_AXIS)
        hidden = op("Gelu", op("Conv", channels, *self._affine("encoder.conv1"), pads=[1, 1]))
        # The strided convolution is a matrix product: frame t reads frames 2t - 1, 2t and 2t + 1.
        pairs = op("Reshape", op("Transpose", hidden, perm=[0, 2, 1]), np.array([1, -1, 2 * self.width]))
        before = op("Pad", pairs, np.array([0, 1, -self.width, 0, -1, 0]))
        weight, bias = self._affine("encoder.conv2")
        weight = weight.transpose(0, 2, 1).reshape(self.width, -1)
        hidden = self.graph.linear_by_row(op("Concat", before, pairs, axis=2), weight, bias)
        positions = self._window(self._weights["encoder.embed_positions.weight"][None])
        return op("Add", op("Gelu", hidden), positions)

    def _encoder(self, state: str) -> tuple[str, str]:
        """The frames for sub-word models, and the memory [T + K, D] for the decoder."""
        op, depth = self.graph.op, self._checkpoint.encoder_layers
        square = op("Concat", np.array([1, 1]), *[op("Shape", self._log_counts)] * 2, axis=0)
        bias = op("Expand", self._log_counts, square)
        outputs = []
        for index in range(depth):
            layer = f"encoder.layers.{index}"
            if index < len(self._padding.states):
                state = op("Concat", self._window(state), self._padding.states[index][None], axis=1)
            self.states.append(state)
            state = op("Add", state, self._self_attention(state, layer, bias))
            state, hidden = self._feed_forward(state, layer)
            outputs.append(state)
            if index + 1 in (round(depth / 2), round(depth * 2 / 3)):
                size = len(self._weights[f"{layer}.fc1.weight"])
                self._keep(f"hidden{index + 1}", op("MatMul", self._pooling, hidden), size)
        self.states.append(state)
        self._keep("encoder", op("MatMul", self._pooling, self._standardized(state)), self.width)
        frames = self._standardized(self._window(outputs[round(depth * 5 / 6) - 1]))
        memory = self._normalized(state, "encoder.layer_norm")
        return op("Squeeze", frames, _FIRST_AXIS), op("Squeeze", memory, _FIRST_AXIS)

    def _self_attention(self, state: str, layer: str, bias: str) -> str:
        normalized = self._normalized(state, f"{layer}.self_attn_layer_norm")
        projections = [self._linear(normalized, f"{layer}.self_attn.{name}_proj") for name in "qkv"]
        heads = self._checkpoint.num_heads
        mixed = self.graph.op("MultiHeadAttention", *projections, "", "", bias, num_heads=heads)
        return self._linear(mixed, f"{layer}.self_attn.out_proj")

    def _feed_forward(self, state: str, layer: str) -> tuple[str, str]:
        """The new state and the hidden activations, which in a few frames are a hundred times the rest."""
        normalized = self._normalized(state, f"{layer}.final_layer_norm")
        hidden = self.graph.op("Gelu", self._linear(normalized, f"{layer}.fc1"))
        update = self.graph.linear_by_row(hidden, *self._affine(f"{layer}.fc2"))
        return self.graph.op("Add", state, update), hidden

    def _decoder(self, memory: str) -> None:
        """Keeps the decoder's state after the start token, and its log-posteriors of languages."""
        graph, checkpoint = self.graph, self._checkpoint
        tokens = self._weights["decoder.embed_tokens.weight"]
        start = tokens[checkpoint.start_token] + self._weights["decoder.embed_positions.weight"][:1]
        languages = tokens[list(checkpoint.language_tokens.values())]
        del tokens  # by far the largest tensor
        state = graph.op("Identity", start)
        transposed = graph.op("Transpose", memory)
        for index in range(checkpoint.decoder_layers):
            layer = f"decoder.layers.{index}"
            state = graph.op("Add", state, self._lone_attention(state, layer))
            state = graph.op("Add", state, self._cross_attention(state, layer, memory, transposed))
            state, _ = self._feed_forward(state, layer)
        self._keep("decoder", self._standardized(state), self.width)
        logits = graph.linear(self._normalized(state, "decoder.layer_norm"), languages, exact=True)
        self._keep("languages", graph.op("LogSoftmax", logits), len(languages))

    def _lone_attention(self, state: str, layer: str) -> str:
        """A single token attends only to itself, so its value and output projections are one matrix."""
        value, value_bias = self._affine(f"{layer}.self_attn.v_proj")
        out, out_bias = self._affine(f"{layer}.self_attn.out_proj")
        normalized = self._normalized(state, f"{layer}.self_attn_layer_norm")
        return self.graph.linear(normalized, out @ value, out @ value_bias + out_bias)

    def _cross_attention(self, state: str, layer: str, memory: str, transposed: str) -> str:
        """One query's attention. The key and value projections act on a row a head, not on every frame."""
        graph, op, heads = self.graph, self.graph.op, self._checkpoint.num_heads
        name, head_width = f"{layer}.encoder_attn", self.width // heads
        own_columns = np.repeat(np.eye(heads), head_width, axis=1)  # [heads, D]
        query = self._linear(self._normalized(state, f"{name}_layer_norm"), f"{name}.q_proj")
        queries = op("Mul", query, own_columns / np.sqrt(head_width))
        probes = graph.linear(queries, self._weights[f"{name}.k_proj.weight"].T)
        attention = op("Softmax", op("Add", op("MatMul", probes, transposed), self._log_counts))
        self.attention.append(attention)
        values = self._linear(op("MatMul", attention, memory), f"{name}.v_proj")
        mixed = op("ReduceSum", op("Mul", values, own_columns), _FIRST_AXIS)
        return self._linear(mixed, f"{name}.out_proj")

    def _keep(self, name: str, value: str, size: int) -> None:
        self._parts.append(self.graph.op("Reshape", value, np.array([size])))
        self.layout[name] = size

    def _window(self, rows: Value) -> str:
        """The first T of rows [1, T or more, D]."""
        return self.graph.op("Slice", rows, np.array([0]), self._length, _TIME_AXIS)

    def _affine(self, name: str) -> tuple[Floats, Floats]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _linear(self, rows: str, name: str) -> str:
        return self.graph.linear(rows, self._weights[f"{name}.weight"], self._weights.get(f"{name}.bias"))

    def _normalized(self, state: str, name: str) -> str:
        return self.graph.op("LayerNormalization", state, *self._affine(name))

    def _standardized(self, state: str) -> str:
        return self.graph.op("LayerNormalization", state, np.ones(self.width))
