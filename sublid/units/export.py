"""Inventories as pomegranate models. Only `build` needs the `pomegranate` extra."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sublid.units.inventory import STATES, Inventory, stream_slices

Description = dict[str, Any]


def describe(inventory: Inventory) -> dict[str, Description]:
    """Each unit's HMM by name, as plain lists under the names of pomegranate's arguments.

    A state is a list of mixtures, one for each stream. Gaussians with no weight are left out.
    """
    return {
        str(name): {
            "distributions": [_mixtures(inventory, unit, state) for state in range(STATES)],
            "edges": (np.diag(stay) + np.diag(1 - stay[:-1], 1)).tolist(),
            "starts": [1.0, 0.0, 0.0],
            "ends": [0.0, 0.0, float(1 - stay[-1])],
        }
        for unit, (name, stay) in enumerate(zip(inventory.names, inventory.stay))
    }


def _mixtures(inventory: Inventory, unit: int, state: int) -> list[Description]:
    return [
        {
            "priors": weights[weights > 0].tolist(),
            "means": inventory.means[unit, state, weights > 0, part].tolist(),
            "covs": inventory.variances[unit, state, weights > 0, part].tolist(),
        }
        for weights, part in zip(inventory.weights[:, unit, state], stream_slices(inventory.streams))
    ]


def loop(units: dict[str, Description]) -> Description:
    """One HMM in which each of the L units follows any other with probability 1 / L.

    State 3u + j is state j of unit u. The best path is ours at an insertion penalty of log L.
    """
    starts = np.concatenate([unit["starts"] for unit in units.values()]) / len(units)
    ends = np.concatenate([unit["ends"] for unit in units.values()])
    edges = np.outer(ends, starts)
    for first, unit in zip(range(0, len(edges), STATES), units.values()):
        edges[first : first + STATES, first : first + STATES] += unit["edges"]
    states = [state for unit in units.values() for state in unit["distributions"]]
    return {"distributions": states, "edges": edges, "starts": starts, "ends": ends}


def build(description: Description) -> Any:
    """The `DenseHMM` of a unit or a loop. It takes float32 frames [sequences, T, D]."""
    from pomegranate.distributions import Normal
    from pomegranate.gmm import GeneralMixtureModel
    from pomegranate.hmm import DenseHMM

    def mixture(stream: Description) -> Any:
        gaussians = [Normal(*moments, "diag") for moments in zip(stream["means"], stream["covs"])]
        return GeneralMixtureModel(gaussians, stream["priors"])

    product = _product_class()
    states = [[mixture(stream) for stream in state] for state in description["distributions"]]
    distributions = [streams[0] if len(streams) == 1 else product(streams) for streams in states]
    return DenseHMM(distributions, *(np.float32(description[key]) for key in ("edges", "starts", "ends")))


def _product_class() -> Callable[[list[Any]], Any]:
    """pomegranate's own product, `IndependentComponents`, takes only one dimension from each factor."""
    import torch
    from pomegranate.distributions._distribution import Distribution

    class Streams(Distribution):
        def __init__(self, mixtures: list[Any]) -> None:
            super().__init__(inertia=0.0, frozen=False, check_data=True)
            self.mixtures: Any = torch.nn.ModuleList(mixtures)
            self.widths = [mixture.d for mixture in mixtures]
            self.d, self._initialized = sum(self.widths), True

        def log_probability(self, frames: Any) -> Any:
            return sum(m.log_probability(x) for m, x in zip(self.mixtures, frames.split(self.widths, 1)))

        def summarize(self, frames: Any, sample_weight: Any = None) -> None:
            for mixture, stream in zip(self.mixtures, frames.split(self.widths, 1)):
                mixture.summarize(stream, sample_weight)

        def from_summaries(self) -> None:
            for mixture in self.mixtures:
                mixture.from_summaries()

        def _reset_cache(self) -> None:
            for mixture in self.mixtures:
                mixture._reset_cache()

    return Streams
