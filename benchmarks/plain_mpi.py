"""The peer on MPI: a master-worker loop in plain mpi4py and NumPy. Prints its updates a second."""

import sys
import time

import numpy as np
from mpi4py import MPI

samples, dimension, batch, updates = map(int, sys.argv[1:5])
prox_linear, gamma, radius = sys.argv[5] == "dspl", 2e4, 1000.0
comm, status, rng = MPI.COMM_WORLD, MPI.Status(), np.random.default_rng(MPI.COMM_WORLD.rank)
x, message = rng.standard_normal(dimension) / dimension**0.5, np.empty(dimension + 1)
gradient = message[1:]

if comm.rank == 0:
    comm.Barrier()
    began = time.perf_counter()
    for rank in range(1, comm.size):
        comm.Send(x, rank)
    for k in range(updates + comm.size - 1):
        comm.Recv(message, MPI.ANY_SOURCE, status=status)
        slope = min(max(gamma * (message[0] + gradient @ x) / (gradient @ gradient), -1), 1) if prox_linear else 1
        x -= slope / gamma * gradient
        assert x @ x <= radius * radius
        comm.Send(x, status.source, tag=k >= updates)
    print(updates / (time.perf_counter() - began))
else:
    A = rng.standard_normal((samples // (comm.size - 1), dimension))
    b, batches = (A @ x) ** 2, rng.integers(len(A), size=(updates + comm.size, batch))
    comm.Barrier()
    for rows in batches[:, 0].tolist() if prox_linear else batches:
        comm.Recv(x, 0, status=status)
        if status.tag:
            break
        block = A[rows]
        products = block @ x
        if prox_linear:
            message[0] = -products * products - b[rows]
            np.multiply(block, 2 * products, out=gradient)
        else:
            np.matmul(np.sign(products * products - b[rows]) * products * (2 / batch), block, out=gradient)
        comm.Send(message, 0)
