"""The tables that say what is solved: [problem], [data], [start] and [regularizer]."""

import math
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from .fields import ArrayRef, FilePath, Positive, Table, key, listed, refuse

LOSS_KEYS = {"quantile": "quantile", "huber": "delta"}


class ProblemBase(Table):
    kind: str
    loss: Literal["absolute", "hinge", "quantile", "huber", "squared", "logistic"] = key(
        "absolute", "The outer function h."
    )
    quantile: float | None = key(None, "For the quantile loss: which quantile; 0.5 if left out.", gt=0, lt=1)
    delta: float | None = key(None, "For the Huber loss: where it turns linear; 1 if left out.", gt=0)

    @model_validator(mode="after")
    def _loss_uses_its_keys(self) -> Self:
        for loss, name in LOSS_KEYS.items():
            if getattr(self, name) is not None and self.loss != loss:
                refuse(name, f'is used only with loss = "{loss}"')
        return self


class PhaseRetrieval(ProblemBase):
    """Find x from b = abs(A x)^2, or an n x rank matrix X from b_i = norm(X' a_i)^2. Data: A and b."""

    kind: Literal["phase-retrieval"]
    rank: Positive = key(1, "Columns of the unknown; above 1, this is covariance sketching.")
    real: bool = key(False, "The signal is real although A is complex.")


class BlindDeconvolution(ProblemBase):
    """Find p and q from b = (U p)(V q). Data: U, V and b."""

    kind: Literal["blind-deconvolution"]


class Linear(ProblemBase):
    """Regression; with the hinge or logistic loss, classification. Data: A and b, a table, or LIBSVM text."""

    kind: Literal["linear"]
    intercept: bool = key(False, "Add an intercept, as the last entry of the solution. Never regularized.")


class MatrixCompletion(ProblemBase):
    """Find L and R from entries of M = L R'; with all entries observed, robust PCA. Data: M."""

    kind: Literal["matrix-completion"]
    rank: Positive = key(..., "Columns of L and R.")


class Custom(ProblemBase):
    """Your own c_i(x). Data: any arrays, which the function receives by name."""

    kind: Literal["custom"]
    file: FilePath = key(..., "A Python file that defines the function.")
    function: str = key("inner", "Its name. It takes (i, x, gradient, arrays...), fills gradient, returns c.")
    dimension: Positive | None = key(None, "Length of x; the columns of A if left out.")
    samples: Positive | None = key(None, "Number of samples; the rows of the arrays if left out.")
    symmetry: Literal["none", "sign"] = key("none", "What the distance to the truth ignores.")


Outliers = Literal["noise", "zero", "swap", "huge"]
_OUTLIERS = "How they are corrupted: noise added, set to zero, swapped, or 1000 times the typical size added."


class Generated(Table):
    generate: str
    corrupted: float = key(0.0, "Share of the measurements that are corrupted.", ge=0, le=1)
    outliers: Outliers = key("noise", _OUTLIERS)
    outlier_size: float = key(5.0, "Standard deviation of the noise added to outliers.", ge=0, le=1e100)
    noise: float = key(0.0, "Standard deviation of noise added to every measurement.", ge=0, le=1e100)
    clip: bool = key(True, "In phase retrieval, clip b at 0, as the paper's figures need.")


class Gaussian(Generated):
    """The paper's synthetic data: standard normal rows, scaled by column, and a random signal."""

    generate: Literal["gaussian"]
    samples: Positive = key(300, "Measurements, m. For matrix completion, observed entries.")
    dimension: Annotated[list[Positive], BeforeValidator(listed)] = key(
        [100],
        "Unknowns, n. A pair gives the lengths of p and q, or the shape of M.",
        min_length=1,
        max_length=2,
    )
    condition: float = key(1.0, "Columns are scaled from 1 / condition to 1.", ge=1)
    complex: bool = key(False, "In phase retrieval, draw complex data.")
    normalize: bool = key(True, "The signal has unit norm, as the paper's figures need.")
    distribution: Literal["normal", "uniform"] = key(
        "normal", "Of the signal's entries; uniform on [0, 1] for the paper's asynchronous runs."
    )


class Hadamard(Generated):
    """The paper's zipcode data: stacked orthonormal Hadamard matrices with random column signs."""

    generate: Literal["hadamard"]
    signal: ArrayRef | None = key(None, "An array or an image; a built-in 16 x 16 picture if left out.")
    width: Positive | None = key(None, "For plots: a signal given as a vector is an image this many pixels wide.")
    blocks: Positive = key(3, "How many Hadamard matrices are stacked.")
    outliers: Outliers = key("zero", _OUTLIERS)
    normalize: bool = key(False, "Scale the signal to unit norm.")


class Files(Table):
    """Your own data, when there is no `generate` key."""

    A: ArrayRef | None = key(None, "The matrix, a row for each measurement.")
    b: ArrayRef | None = key(None, "The measurements, targets or class labels.")
    U: ArrayRef | None = key(None, "Blind deconvolution: the matrix that multiplies p.")
    V: ArrayRef | None = key(None, "Blind deconvolution: the matrix that multiplies q.")
    M: ArrayRef | None = key(None, "Matrix completion: NaN or absent entries are unobserved.")
    table: FilePath | None = key(None, "A CSV or TSV table with a header, in place of A and b.")
    target: str | None = key(None, "The table's column that is b.")
    features: list[str] | None = key(None, "The table's columns that form A; all others if left out.", min_length=1)
    libsvm: FilePath | None = key(None, "A LIBSVM text file, in place of A and b.")
    arrays: dict[str, ArrayRef] | None = key(None, "Custom problems: more arrays, by parameter name.")
    truth: ArrayRef | None = key(None, "The known solution, laid out like /solution. Only for reporting.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        sources = [name for name in ("A", "table", "libsvm") if getattr(self, name)]
        if len(sources) > 1 or (self.b and sources not in ([], ["A"])):
            refuse(sources[-1], "gives both A and b, so it cannot be combined with another source of them")
        if self.table and not self.target:
            refuse("target", "is required with a table: name the column to predict")
        for name in ("target", "features"):
            if getattr(self, name) is not None and not self.table:
                refuse(name, "is used only with data.table")
        return self


class AutoStart(Table):
    """Spectral where the problem has such a start, zero for linear problems, otherwise random."""

    kind: Literal["auto"]


class SpectralStart(Table):
    """Leading eigenvectors of a matrix built from the measurements, with outliers held in check."""

    kind: Literal["spectral"]


class RandomStart(Table):
    """A random unit vector; for blind deconvolution, one for each factor."""

    kind: Literal["random"]
    distribution: Literal["normal", "uniform"] = key(
        "normal", "Of the entries; uniform for the paper's asynchronous runs."
    )
    scale: float = key(1.0, "Multiplies the start.", ge=0, le=1e100)


class NearTruthStart(Table):
    """scale (truth + noise N(0, I)): the paper's start for zipcode data."""

    kind: Literal["near-truth"]
    noise: float = key(1.0, "Standard deviation of each entry's noise.", ge=0, le=1e100)
    scale: float = key(1.0, "Multiplies the start.", ge=0, le=1e100)


class FileStart(Table):
    """A start of your own."""

    kind: Literal["file"]
    file: ArrayRef = key(..., "An array laid out like /solution.")


class NoRegularizer(Table):
    """omega = 0."""

    kind: Literal["none"]


class Ball(Table):
    """norm(x) <= radius; for blind deconvolution, each factor's norm."""

    kind: Literal["ball"]
    radius: float = key(..., "The radius.", gt=0)
    relative: bool = key(False, "The radius is a multiple of the start's norm, as in the paper.")


class L1(Table):
    """omega = weight sum_j abs(x_j)."""

    kind: Literal["l1"]
    weight: float = key(..., "The weight.", ge=0)


Bound = Annotated[float, Field(allow_inf_nan=True)]


class Box(Table):
    """lower <= x_j <= upper."""

    kind: Literal["box"]
    lower: Bound = key(-math.inf, "The lower bound.")
    upper: Bound = key(math.inf, "The upper bound.")

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not (self.lower <= self.upper and self.lower < math.inf and self.upper > -math.inf):
            refuse("lower", f"leaves no room in the box from {self.lower} to {self.upper}")
        return self


Problem = PhaseRetrieval | BlindDeconvolution | Linear | MatrixCompletion | Custom
Data = Files | Gaussian | Hadamard
Start = AutoStart | SpectralStart | RandomStart | NearTruthStart | FileStart
Regularizer = NoRegularizer | Ball | L1 | Box
