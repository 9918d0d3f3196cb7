import numpy as np


def inner(i, x, gradient, A, b):
    """Phase retrieval: c_i(x) = (a_i.x)^2 - b_i."""
    product = np.dot(A[i], x)
    for j in range(len(x)):
        gradient[j] = 2 * product * A[i, j]
    return product * product - b[i]
