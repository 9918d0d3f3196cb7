"""What each kind of problem knows beyond its inner map: its data, layout, symmetry and start."""

from .base import Model
from .blind_deconvolution import BlindDeconvolutionModel
from .custom import CustomModel
from .linear import LinearModel
from .matrix_completion import MatrixCompletionModel
from .phase_retrieval import PhaseRetrievalModel

MODELS: dict[str, type[Model]] = {
    "phase-retrieval": PhaseRetrievalModel,
    "blind-deconvolution": BlindDeconvolutionModel,
    "linear": LinearModel,
    "matrix-completion": MatrixCompletionModel,
    "custom": CustomModel,
}
