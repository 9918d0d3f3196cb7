from .options import examples

EXAMPLES = examples("dprox plot run.h5")


def command() -> None:
    """Draw figures from traces or sweeps."""
