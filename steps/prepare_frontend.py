#!/usr/bin/env python3
"""Stage 1: fixes the audio's band and, for the encoder, builds the network and its frames' projection."""

from pathlib import Path

from sublid.corpus.datadir import read_data_dir
from sublid.errors import SublidError
from sublid.features.views import chance, opening
from sublid.io.store import load_json, save_arrays, save_json
from sublid.items import in_blocks
from sublid.running.step import Step, run_step

SAMPLE_SECONDS = 180  # of training speech for the projection, in clips of at most CLIP_SECONDS
CLIP_SECONDS = 20


def prepare_encoder(step: Step, folder: Path, telephone: bool) -> None:
    from sublid.encoder.build import build_network
    from sublid.features.encoder_frontend import NETWORK, PROJECTION, EncoderFrontend

    settings = step.settings
    if Path(settings.encoder).is_absolute():
        step.watch(Path(settings.encoder) / "model.safetensors")
    (folder / NETWORK).write_bytes(build_network(settings.encoder))
    frontend = EncoderFrontend(settings, folder, telephone)
    shuffled = sorted(
        read_data_dir(step.input("data/train")), key=lambda utterance: chance(settings.seed, utterance.id)
    )
    sample = next(
        in_blocks(shuffled, lambda utterance: min(utterance.duration, CLIP_SECONDS), SAMPLE_SECONDS)
    )
    recordings = ([opening(u, CLIP_SECONDS, frontend.sample_rate, settings.allow_pipes)] for u in sample)
    projection = frontend.fit_projection(recordings, settings.encoder_dimensions)
    if projection is None:
        raise SublidError(
            f"no speech was found in the first {CLIP_SECONDS} s of {len(sample)} training files; check the audio"
        )
    save_arrays(folder / PROJECTION, projection)


def main(step: Step) -> None:
    folder, bandwidth = step.output("exp/frontend"), step.settings.bandwidth
    step.say(f"systems: {', '.join(system.name for system in step.whole_plan.systems)}")
    telephone = bandwidth == "telephone"
    if load_json(step.input("data/audio.json"))["narrow_band"] and bandwidth == "auto":
        telephone = True
        step.warn(
            "Some language's audio is narrow-band, so the model hears only 300 to 3400 Hz of any audio."
        )
    save_json(folder / "band.json", {"telephone": telephone})
    if step.settings.frontend == "encoder":
        prepare_encoder(step, folder, telephone)


if __name__ == "__main__":
    run_step(main, __doc__)
