"""The trained parts of a run or of a packed model, which lay out their files alike."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from sublid.errors import SublidError
from sublid.features.frontend import Frontend
from sublid.io.store import load_arrays, load_json
from sublid.systems import checks
from sublid.systems.tokenizers import Tokenizer

if TYPE_CHECKING:
    from sublid.lm.ngram import NGram
    from sublid.units.inventory import Inventory

T = TypeVar("T")


class Parts:
    """Loads each file once, when it is first needed. `locate` finds a folder, such as lm, by its name."""

    def __init__(
        self,
        locate: Callable[[str], Path],
        frontend: Callable[[], Frontend],
        languages: Callable[[], Sequence[str]],
    ) -> None:
        self._locate, self._frontend, self._languages = locate, frontend, languages
        self._loaded: dict[Hashable, Any] = {}

    @cached_property
    def languages(self) -> Sequence[str]:
        return self._languages()

    @cached_property
    def frontend(self) -> Frontend:
        return self._frontend()

    def path(self, name: str) -> Path:
        folder, _, rest = name.partition("/")
        return self._locate(folder) / rest

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._loaded:
            self._loaded[key] = make()
        return cast(T, self._loaded[key])

    def arrays(self, name: str, kind: type[T], is_sound: Callable[[T], bool] = lambda _: True) -> T:
        return self.once(name, lambda: self._checked(name, load_arrays(self.path(name), kind), is_sound))

    def json(self, name: str, is_sound: Callable[[Any], bool] = lambda _: True) -> Any:
        return self.once(name, lambda: self._checked(name, load_json(self.path(name)), is_sound))

    def inventory(self, tokenizer: Tokenizer) -> "Inventory":
        from sublid.units.inventory import Inventory

        return self.arrays(
            tokenizer.inventory_file,
            Inventory,
            lambda found: checks.is_sound_inventory(found, self.frontend.streams),
        )

    def unit_names(self, tokenizer: Tokenizer) -> list[str]:
        return self.once(("names", tokenizer), lambda: self.inventory(tokenizer).names.tolist())

    def ngram(self, name: str, num_units: int) -> "NGram":
        from sublid.lm.ngram import NGram

        return self.arrays(name, NGram, lambda ngram: checks.is_sound_ngram(ngram, num_units))

    def phrases(self, name: str, num_units: int) -> list[tuple[int, ...]]:
        """The paper's phone segments, or a lexicon of sub-word units."""
        listed = self.json(name, lambda phrases: checks.are_sound_phrases(phrases, num_units))
        return self.once(("phrases", name), lambda: [tuple(phrase) for phrase in listed])

    def _checked(self, name: str, value: T, is_sound: Callable[[T], bool]) -> T:
        if not is_sound(value):
            raise SublidError(f"{self.path(name)} is damaged: it does not fit the rest of the model")
        return value
