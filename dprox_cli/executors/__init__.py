"""Where replies come from: the simulator, or MPI workers. Both call the engine's one update."""
