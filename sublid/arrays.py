"""Names for the array types that the library passes around. mypy checks their kind, not their precision."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Numeric: TypeAlias = NDArray[np.floating[Any] | np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Strings: TypeAlias = NDArray[np.str_]
Stored: TypeAlias = NDArray[Any]  # read from a file, which alone knows its kind
