"""Likelihoods, best paths and re-estimation against pomegranate, through the export."""

import json
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT
from hmm_oracles import random_inventory, sample_frames

from sublid.decoding.decoder import Decoder, Grammar
from sublid.io.store import save_arrays
from sublid.lm.ngram import estimate
from sublid.units.estimation import update
from sublid.units.export import build, loop
from sublid.units.inventory import expand, stream_slices
from sublid.units.statistics import BAUM_WELCH, accumulate, group_by_unit


@pytest.fixture(scope="module", params=[(5,), (3, 3, 3, 2)], ids=["one stream", "four streams"])
def exported(request, tmp_path_factory):
    folder, inventory = (
        tmp_path_factory.mktemp("export"),
        random_inventory(np.random.default_rng(0), 4, 3, request.param),
    )
    inventory.weights[:, 1, 0] = [1, 0, 0]
    save_arrays(folder / "units.npz", inventory)
    tool = [sys.executable, ROOT / "utils/export_pomegranate.py", "units.npz", "units.json"]
    subprocess.run(tool, cwd=folder, check=True)
    return inventory, json.loads((folder / "units.json").read_text())


def test_the_export_is_a_proper_hmm_for_each_unit(exported):
    inventory, units = exported
    assert list(units) == list(inventory.names)
    assert [len(state[0]["priors"]) for state in units["u1"]["distributions"]] == [1, 3, 3]
    for unit in units.values():
        np.testing.assert_allclose(np.sum(unit["edges"], axis=1) + unit["ends"], 1)


@pytest.mark.peers
def test_likelihoods_and_one_reestimation_step(exported):
    (inventory, units), rng = exported, np.random.default_rng(1)
    labels = np.arange(400) % 4
    frames, lengths = sample_frames(rng, inventory, labels)
    frames += np.float32(0.3)
    statistics = accumulate(inventory, group_by_unit(frames, labels, lengths), BAUM_WELCH)
    ours, segments, log_likelihood = (
        update(inventory, statistics, 1e-6),
        np.split(frames, lengths.cumsum()[:-1]),
        0,
    )
    for unit, description in enumerate(units.values()):
        model = build(description)
        log_likelihood += sum(model.summarize(segment[None]).item() for segment in segments[unit::4])
        model.from_summaries()
        np.testing.assert_allclose(model.edges.exp().diagonal(), ours.stay[unit], atol=1e-3)
        for state, density in enumerate(model.distributions):
            for k, mixture in enumerate(getattr(density, "mixtures", [density])):
                at = (unit, state, slice(mixture.k), stream_slices(inventory.streams)[k])
                np.testing.assert_allclose(mixture.priors, ours.weights[k][at[:3]], atol=1e-3)
                np.testing.assert_allclose(
                    [g.means for g in mixture.distributions], ours.means[at], atol=1e-3
                )
                np.testing.assert_allclose(
                    [g.covs for g in mixture.distributions], ours.variances[at], atol=2e-3
                )
    assert statistics.log_likelihood[0] == pytest.approx(log_likelihood, rel=1e-5)


@pytest.mark.peers
def test_best_paths_through_the_loop(exported):
    (inventory, units), rng = exported, np.random.default_rng(2)
    frames = 1.3 * sample_frames(rng, inventory, rng.integers(4, size=60))[0]
    states = build(loop(units)).viterbi(frames[None])[0].numpy()
    ends = np.flatnonzero((states % 3 == 2) & (np.append(states[1:], 0) % 3 == 0)) + 1
    uniform = Grammar(estimate([], 4, 1, "witten-bell"))
    ours = Decoder(inventory, uniform).decode(inventory.state_scores(expand(frames, inventory.streams)))
    assert (list(ours.units), list(ours.ends)) == (list(states[ends - 1] // 3), list(ends))
