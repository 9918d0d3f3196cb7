"""The algorithms as the paper states them, in plain NumPy, with every iterate kept."""

import numpy as np
from scipy.optimize import brentq


def phase_retrieval(A, b, rank=1, is_complex=False):
    def inner(i, x):
        X = (x.view(complex) if is_complex else x).reshape(-1, rank)
        products = A[i] @ X
        gradient = 2 * np.outer(A[i].conj(), products).ravel()
        return np.sum(np.abs(products) ** 2) - b[i], gradient.view(float) if is_complex else gradient.real

    return inner


def blind_deconvolution(U, V, b):
    def inner(i, x):
        up, vq = U[i] @ x[: U.shape[1]], V[i] @ x[U.shape[1] :]
        return up * vq - b[i], np.concatenate([vq * U[i], up * V[i]])

    return inner


def linear(A, b):
    return lambda i, x: (A[i] @ x[:-1] + x[-1] - b[i], np.append(A[i], 1.0))


def matrix_completion(entries, b, rows, rank):
    def inner(i, x):
        factors, (j, l) = x.reshape(-1, rank), entries[i] + [0, rows]  # noqa: E741
        gradient = np.zeros_like(factors)
        gradient[j], gradient[l] = factors[l], factors[j]
        return factors[j] @ factors[l] - b[i], gradient.ravel()

    return inner


def run(inner, start, rows, delays, gammas, *, prox_linear, momentum=0.0, radius=np.inf, threshold=np.inf, scale=False):
    """Absolute loss, Euclidean kernel, a ball. `rows` has a batch for each iteration, of one under prox-linear."""

    def project(x):
        return x * min(1, radius / np.linalg.norm(x))

    iterates = [start]
    for k, (batch, delay, gamma) in enumerate(zip(rows, delays, gammas, strict=True)):
        x, z = iterates[k], iterates[k - delay]
        if delay > threshold and not scale:
            iterates.append(x)
            continue
        gamma *= max(1, delay / threshold)
        y = x + momentum * (x - iterates[max(k - 1, 0)])
        replies = [inner(i, z) for i in batch]
        if not prox_linear:
            iterates.append(project(y - np.mean([np.sign(c) * g for c, g in replies], axis=0) / gamma))
            continue
        [(c, g)] = replies

        def residual(s, c=c, g=g, y=y, z=z, gamma=gamma):
            return c + g @ (project(y - s * g / gamma) - z)

        s = 1 if residual(1) >= 0 else -1 if residual(-1) <= 0 else brentq(residual, -1, 1, xtol=1e-16)
        iterates.append(project(y - s * g / gamma))
    return iterates
