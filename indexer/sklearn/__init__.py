"""scikit-learn transformers: graphs to signatures, and graphs to distances."""

from indexer.errors import import_extra

import_extra("sklearn", "sklearn")

from indexer.evaluation.learning import learning_curves  # noqa: E402
from indexer.sklearn.transformers import Distances, Signatures  # noqa: E402

__all__ = ["Distances", "Signatures", "learning_curves"]
