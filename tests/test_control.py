"""The control that classifies from non-speech alone."""

import numpy as np
import pytest

from sublid.evaluation.control import background, background_control

RATE = 8000


def recording(rng, pitch, hum):
    """Half a second of a voice between two pauses, over noise and a hum at 100 Hz."""
    time = np.arange(RATE * 3 // 2) / RATE
    phase = 2 * np.pi * pitch * (time + 0.2 * time**2)
    voice = sum(np.sin(k * phase) / k for k in range(1, 12)) * (abs(time - 0.75) < 0.25)
    noise = 0.001 * rng.normal(size=len(time)) + hum * np.sin(2 * np.pi * 100 * time)
    return (0.1 * voice + noise).astype(np.float32)


@pytest.mark.parametrize(("hums", "above_chance"), [((0, 0.001), True), ((0, 0), False)])
def test_it_hears_the_channel_and_not_the_voice(hums, above_chance):
    rng, labels = np.random.default_rng(0), np.arange(120) % 2
    vectors = [background(recording(rng, (110, 190)[label], hums[label]), RATE) for label in labels]
    control = background_control(vectors[:60], labels[:60], vectors[60:], labels[60:], 2)
    assert (control["above_chance"], control["chance"], control["test_count"]) == (above_chance, 0.5, 60)
    assert control["accuracy"] == pytest.approx(1 if above_chance else 0.5, abs=0.15)


def test_audio_without_a_pause_has_no_background():
    assert background(recording(np.random.default_rng(0), 110, 0)[3400:8600], RATE) is None
    assert background(np.zeros(0, np.float32), RATE) is None
    assert np.isfinite(background(np.zeros(RATE, np.float32), RATE)).all()


def test_a_large_language_does_not_lift_the_control_above_chance():
    labels, vectors = np.repeat([0, 2], [950, 50]), np.zeros((1000, 4))
    control = background_control(vectors, labels, vectors, labels, 3)
    assert (control["accuracy"], control["chance"], control["above_chance"]) == (0.5, 0.5, False)


def test_one_language_with_pauses_gives_no_figure():
    control = background_control([np.ones(4), None], [0, 1], [np.ones(4), np.ones(4)], [0, 1], 2)
    assert (control["accuracy"], control["above_chance"], control["test_count"]) == (None, False, 1)
