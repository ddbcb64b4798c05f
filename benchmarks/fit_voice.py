"""Fits the network of sublid/features/voice.py. It needs torch, and Debian's apt-get for the sounds."""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import nn

from benchmarks.voice_examples import Sounds, example, gather
from sublid.errors import reported
from sublid.features.voice import DILATIONS, NUM_INPUTS, WEIGHTS, VoiceNetwork
from sublid.io.store import save_arrays

_CHANNELS = 80
_BATCH_FRAMES = 16000
_LENGTHS = (100, 160, 240, 400, 400, 500, 640, 640)


class Network(nn.Module):
    """`VoiceNetwork`, for batches."""

    def __init__(self) -> None:
        super().__init__()
        self.spectral = nn.Linear(2 * NUM_INPUTS, _CHANNELS)
        self.paired = nn.Linear(2 * _CHANNELS, _CHANNELS)
        self.layers = nn.ModuleList(nn.Linear(3 * _CHANNELS, _CHANNELS) for _ in DILATIONS)
        self.output = nn.Linear(_CHANNELS, 1)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        state = self.spectral(inputs.reshape(len(inputs), -1, 2 * NUM_INPUTS)).relu()
        state = self.paired(state.reshape(len(inputs), -1, 2 * _CHANNELS))
        for reach, layer in zip(DILATIONS, self.layers):
            heard = nn.functional.pad(state.relu(), (0, 0, reach, reach))
            state = state + layer(
                torch.cat([heard[:, : -2 * reach], heard[:, reach:-reach], heard[:, 2 * reach :]], 2)
            )
        return self.output(state.relu())[..., 0]

    def arrays(self) -> VoiceNetwork:
        def matrix(layer: nn.Module) -> np.ndarray:
            weight, bias = (values.detach().numpy() for values in layer.parameters())
            return np.vstack([weight.T, bias]).astype(np.float16)

        layers = np.array([matrix(layer) for layer in self.layers])
        return VoiceNetwork(matrix(self.spectral), matrix(self.paired), layers, matrix(self.output))


def batch_loss(network: Network, sounds: Sounds, rng: np.random.Generator) -> torch.Tensor:
    length = int(rng.choice(_LENGTHS))
    examples = [example(sounds, length, rng) for _ in range(_BATCH_FRAMES // length)]
    inputs, speech, weights = (torch.from_numpy(np.array(part, np.float32)) for part in zip(*examples))
    with torch.autocast("cpu", torch.bfloat16):
        log_odds = network(inputs)
    return nn.functional.binary_cross_entropy_with_logits(log_odds.float(), speech, weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with corpora/ and tasks/")
    parser.add_argument("sounds", type=Path, help="keeps the packages and the spectra between runs")
    parser.add_argument("--steps", type=int, default=16000)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    fitted, held_out = gather(arguments.shared, arguments.sounds)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    network, rng = Network(), np.random.default_rng(0)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2.5e-3, arguments.steps, pct_start=0.08)
    for step in range(1, arguments.steps + 1):
        optimiser.zero_grad()
        batch_loss(network, fitted, rng).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        if step % (arguments.steps // 10) == 0:
            with torch.no_grad():
                losses = [
                    np.mean([batch_loss(network, sounds, np.random.default_rng(seed)) for seed in range(40)])
                    for sounds in (fitted, held_out)
                ]
            print(f"step {step}: loss {losses[0]:.4f}, held out {losses[1]:.4f}", flush=True)
            save_arrays(arguments.output, network.arrays())


if __name__ == "__main__":
    with reported():
        main()
