"""The names that the key `systems` takes: a scorer's or a group's, perhaps with a classifier's."""

import difflib
from collections.abc import Iterable, Sequence

from sublid.errors import SublidError
from sublid.systems.scorers.table import SCORERS
from sublid.systems.tokenizers import PHONE

FUSION, AUTO = "fusion", "auto"
CLASSIFIERS = ("gc-ed", "gc-wed", "gc-md", "mlp")
GROUPS = {
    "subword": ("pswr-a", "pswr-al", "pswr-ld", "pswr-lj", "swrlm", "p-swrlm"),
    "phone": ("ppr-a", "ppr-al", "ppr-ld", "ppr-lj", "prlm", "p-prlm"),
    "paper": ("pd-phm", "pdphm", "pdphm-s"),
}


def split_system_name(name: str) -> tuple[str, str]:
    """A system's or group's name without its classifier, and the classifier."""
    classifier = next((suffix for suffix in CLASSIFIERS if name.endswith(f"-{suffix}")), "")
    stem = name.removesuffix(f"-{classifier}") if classifier else name
    known = [*SCORERS, *GROUPS, *(() if classifier else (AUTO, FUSION))]
    if stem not in known:
        nearest = difflib.get_close_matches(stem, known, n=1, cutoff=0)[0]
        raise SublidError(f"systems: unknown system '{name}'; did you mean '{nearest}'?")
    return stem, classifier


def main_system(systems: Sequence[str]) -> str:
    """The one that answers unless another is asked for."""
    return FUSION if FUSION in systems else systems[0]


def _scorer_names(systems: Iterable[str]) -> list[str]:
    return [name for stem, _ in map(split_system_name, systems) for name in GROUPS.get(stem, (stem,))]


def wants_phones(systems: Iterable[str]) -> bool:
    return any(SCORERS[name].kind == PHONE for name in _scorer_names(systems) if name in SCORERS)


def wants_embeddings(systems: Iterable[str]) -> bool:
    names = _scorer_names(systems)
    return AUTO in names or any(SCORERS[name].reads == "embeddings" for name in names if name in SCORERS)
