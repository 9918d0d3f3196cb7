"""Real workers. Rank 0 is the master and holds no rows; rank k + 1 is worker k."""
