"""Estimators. They take arrays and return numbers, without access to the warehouse.

statsmodels is slow to import and validation rarely needs it, so functions import it on use.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Columns = dict[str, NDArray[Any]]
