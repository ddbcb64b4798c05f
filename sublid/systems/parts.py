"""The trained parts of a run or of a packed model, which lay out their files alike."""

from collections.abc import Callable, Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from sublid.errors import SublidError
from sublid.features.frontend import Frontend
from sublid.io.store import load_arrays, load_json
from sublid.settings import Settings
from sublid.systems import checks
from sublid.systems.plan import PHONE, Tokenizer, file_name

if TYPE_CHECKING:
    from sublid.lm.ngram import NGram
    from sublid.units.inventory import Inventory

T = TypeVar("T")

FRONTENDS = {
    "mfcc": ("sublid.features.mfcc_frontend", "MfccFrontend"),
    "encoder": ("sublid.features.encoder_frontend", "EncoderFrontend"),
}
FOLDERS = ("frontend", "units", "phones", "lm", "phonotactics", "linear", "bias", "classifiers")


def inventory_file(tokenizer: Tokenizer) -> str:
    return f"{'phones' if tokenizer.kind == PHONE else 'units'}/{tokenizer.name}.npz"


def lm_file(tokenizer: Tokenizer, kind: str, language: str) -> str:
    """`kind` is decoded, reference or lexicon."""
    return f"lm/{tokenizer.name}/{kind}-{file_name(language)}.npz"


def phonotactic_file(tokenizer: Tokenizer, segments: bool) -> str:
    return f"phonotactics/{tokenizer.name}/{'segments' if segments else 'phones'}.npz"


class Parts:
    """Loads each file once, when it is first needed. `locate` finds one of FOLDERS."""

    def __init__(
        self, locate: Callable[[str], Path], settings: Settings, languages: Callable[[], Sequence[str]]
    ) -> None:
        self.settings, self._locate, self._languages = settings, locate, languages
        self._loaded: dict[Any, Any] = {}

    @cached_property
    def languages(self) -> Sequence[str]:
        return self._languages()

    @cached_property
    def frontend(self) -> Frontend:
        module, name = FRONTENDS[self.settings.frontend]
        telephone = self.json("frontend/band.json")["telephone"]
        return cast(
            Frontend, getattr(import_module(module), name)(self.settings, self.path("frontend"), telephone)
        )

    def path(self, name: str) -> Path:
        folder, _, rest = name.partition("/")
        return self._locate(folder) / rest

    def arrays(self, name: str, kind: type[T]) -> T:
        return self._checked(name, kind, lambda _: True)

    def json(self, name: str) -> Any:
        if name not in self._loaded:
            self._loaded[name] = load_json(self.path(name))
        return self._loaded[name]

    def inventory(self, tokenizer: Tokenizer) -> "Inventory":
        from sublid.units.inventory import Inventory

        def is_sound(inventory: Inventory) -> bool:
            return checks.is_sound_inventory(inventory, self.frontend.streams)

        return self._checked(inventory_file(tokenizer), Inventory, is_sound)

    def built(self, kind: Callable[["Inventory"], T], tokenizer: Tokenizer) -> T:
        """Something that is derived from an inventory, made once."""
        if (kind, tokenizer) not in self._loaded:
            self._loaded[kind, tokenizer] = kind(self.inventory(tokenizer))
        return cast(T, self._loaded[kind, tokenizer])

    def ngram(self, name: str, num_units: int) -> "NGram":
        from sublid.lm.ngram import NGram

        return self._checked(name, NGram, lambda ngram: checks.is_sound_ngram(ngram, num_units))

    def segments(self, name: str, num_units: int) -> list[tuple[int, ...]]:
        """Phone segments, or a lexicon of sub-word units."""
        if ("segments", name) not in self._loaded:
            if not checks.are_sound_segments(self.json(name), num_units):
                raise self._damaged(name)
            self._loaded["segments", name] = [tuple(segment) for segment in self.json(name)]
        return cast(list[tuple[int, ...]], self._loaded["segments", name])

    def _checked(self, name: str, kind: type[T], is_sound: Callable[[T], bool]) -> T:
        if name not in self._loaded:
            value = load_arrays(self.path(name), kind)
            if not is_sound(value):
                raise self._damaged(name)
            self._loaded[name] = value
        return cast(T, self._loaded[name])

    def _damaged(self, name: str) -> SublidError:
        return SublidError(f"{self.path(name)} is damaged: it does not fit the rest of the model")
