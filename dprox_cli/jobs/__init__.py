"""Seeing runs and sweeps through: checkpoints, interrupts, pools and MPI launches."""
