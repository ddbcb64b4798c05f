"""The names of inventories, and of the files that belong to each."""

from dataclasses import dataclass
from functools import cache, cached_property
from urllib.parse import quote

SUBWORD, PHONE, POOLED = "units", "phones", ""


@cache
def file_name(label: str) -> str:
    """A user's label as part of one file name."""
    return quote(label, safe="")


@dataclass(frozen=True, order=True)
class Tokenizer:
    """The name of an inventory: sub-word units of a language (or POOLED) at R and L, or its phones."""

    kind: str
    language: str
    segment_rate: float = 0.0
    num_units: int = 0

    @cached_property
    def name(self) -> str:
        stem = f"{self.kind}-{file_name(self.language)}" if self.language else "pooled"
        return stem if self.kind == PHONE else f"{stem}-R{self.segment_rate:g}-L{self.num_units}"

    @property
    def subword_names(self) -> list[str]:
        return [f"u{unit}" for unit in range(self.num_units)]

    @property
    def inventory_file(self) -> str:
        return f"{'phones' if self.kind == PHONE else 'units'}/{self.name}.npz"

    def lm_file(self, kind: str, language: str) -> str:
        """`kind` says what the n-gram learnt from, such as decoded or reference."""
        return f"lm/{self.name}/{kind}-{file_name(language)}.npz"
