"""Extracts the features of utterances, or takes them over from the folder that is being replaced."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sublid.corpus.audio_keys import audio_key
from sublid.corpus.ids import digest
from sublid.corpus.utterance import Utterance
from sublid.features.frontend import Frontend, speech_seconds
from sublid.features.views import Audio, Views, copied_pieces, views_of, whole_item
from sublid.io.archive import Archive
from sublid.io.decoders import stated_seconds
from sublid.io.ledger import first_damage, is_index, read_ledger
from sublid.items import DEGRADED, SPEED, TELEPHONE, Item, read_items, write_items
from sublid.stages.archives import Archives
from sublid.stages.features import IDENTITY, ITEMS, read_frontend, write_pieces
from sublid.workflow.job import Job
from sublid.workflow.records import record_of
from sublid.workflow.step import Step

COPIED_SECONDS = 6 * 3600  # crops and copies are made of about this much speech


class Task(NamedTuple):
    """`key` changes with anything that would change the features. `earlier` lists items that can be taken over."""

    utterance: Utterance
    views: Views
    key: str
    earlier: list[Item]


def frontend_of(job: Job) -> Frontend:
    """The step depends on how the front end analyses audio, and not on how its frames are read."""
    return job.load(read_frontend, job.input("frontend", IDENTITY).parent)


def plan_tasks(step: Step, utterances: Sequence[Utterance]) -> list[Task]:
    identity = step.input("frontend", IDENTITY).read_text()
    utterances = [u if u.duration else replace(u, duration=stated_seconds(u.audio)) for u in utterances]
    share = COPIED_SECONDS / max(sum(u.duration for u in utterances if u.split != "test"), 1)
    record = None if step.call.fresh else record_of(step.out)
    can_take_over = (
        record and (record.step, record.version) == (step.name, step.version) and not first_damage(step.out)
    )
    stored, tasks = read_items(step.out / ITEMS) if can_take_over else {}, []
    for utterance in utterances:
        views = _views(step, utterance, share)
        key = digest(identity, audio_key(utterance.audio), utterance.id, views)
        rows = [row for row in stored.get(utterance.id, ()) if row["key"] == key]
        tasks.append(
            Task(utterance, views, key, [Item(**row, language="", speaker="", split="") for row in rows])
        )
    return tasks


def _views(step: Step, utterance: Utterance, share: float) -> Views:
    """Test speech is cut if it has a language to be tested against. The rest is cropped and copied."""
    settings, copies = step.settings, frontend_of(step).copies
    if utterance.split == "test":
        return Views(settings.cut_seconds if utterance.language else ())
    return Views(
        copied=copied_pieces(utterance, share, settings.seed),
        seed=settings.seed,
        crop_seconds=settings.crop_seconds,
        telephone_share=settings.telephone_share if TELEPHONE in copies else 0.0,
        speeds=settings.speeds if SPEED in copies and utterance.split == "train" else (),
        degraded_copies=settings.degraded_copies if DEGRADED in copies else 0,
    )


def _earlier_archives(folder: Path) -> dict[str, Archive]:
    stems = (name.removesuffix(".scp") for name in read_ledger(folder)["files"] if is_index(Path(name)))
    return {stem: Archive(folder / stem) for stem in stems}


def extract(job: Job, tasks: list[Task], folder: Path) -> None:
    frontend, items = frontend_of(job), []
    with Archives(folder) as archives:
        for utterance, views, key, earlier in tasks:
            for item in earlier:
                for name, archive in job.load(_earlier_archives, job.out).items():
                    if item.id in archive:
                        archives[name][item.id] = archive[item.id]
            items += earlier
            if earlier:
                continue
            audio = Audio(utterance, frontend.sample_rate, job.settings.allow_pipes)
            for item, blocks in views_of(whole_item(utterance), audio, views):
                pieces = [replace(piece, samples=None) for piece in frontend.pieces(blocks)]
                write_pieces(archives, item.id, pieces)
                seconds = speech_seconds(window for piece in pieces for window in piece.windows)
                duration = item.duration or sum(len(piece.frames) for piece in pieces) * frontend.frame_shift
                items.append(replace(item, speech_seconds=seconds, duration=duration, key=key))
    write_items(folder / ITEMS, items)
