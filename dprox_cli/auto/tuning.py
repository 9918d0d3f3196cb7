"""The automatic rule's numbers that were chosen by trial. `python -m benchmarks ablation` shows their worth."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # The variables
    slowdown: float = 6.0  # of mean(eigenvalue) mean(1 / eigenvalue) of A'A, from which columns are whitened
    sparse_slowdown: float = 1e3  # the same, where whitening makes a sparse matrix dense

    # The opening. Lengths are multiples of the step that takes a typical residual to zero.
    trim: float = 2.0  # typical distances to a kink: the first steps use only nearer replies, and go all the way
    subgradient_length: float = 0.5
    progress: float = 0.9  # a stage has stalled unless the typical residual falls below this share of its lowest
    few_outliers: float = 0.1  # a share of the spare samples. More can keep residuals as large as noise would.
    stalls: int = 8  # stages, before the steps change. A nonconvex problem's plateau is often left by waiting.
    halvings: int = 2  # after which the opening ends

    # Settling: the loss's kink is rounded off over so many typical residuals
    smoothing: float = 2.0  # Huber's 1.35 standard deviations, which cost 5% of the efficiency under normal noise
    sharp_smoothing: float = 0.15  # where that has not given a fit that speaks for itself
    cap: float = 6.0  # beyond which a row is left out

    # The search among starts. A fit is a typical residual over a typical measurement.
    exact_fit: float = 1e-3  # no plateau fits this well on most rows without some unknowns standing out
    good_fit: float = 0.2  # nor this well, if rows are broad
    close_fit: float = 0.05  # up to here, two starts that agree are evidence
    agreeing: int = 4  # beyond it, so many must agree ...
    agreement: float = 0.6  # ... and this share of all: a few meet on a poor minimum by chance
    most_starts: int = 16
    settling_steps: int = 40  # for a start that does not fit well

    # Local steps
    least_entries: float = 2**21  # of the rows, below which threads gain nothing
    least_row: int = 400  # entries, likewise
    in_flight: float = 1 / 6  # steps of all threads together, for each unknown. Far more would undo each other.
    in_flight_on_ranks: float = 0.3  # where a reply costs a message, which is worth a few more epochs

    # The default budget only bounds the wait on problems that cannot be solved.
    epochs: float = 4000
    samples: float = 2e7

    def budget(self, samples: int) -> float:
        """In epochs."""
        return max(self.epochs, self.samples / samples)


class FrameTuning(NamedTuple):
    """A fit is the mean residual, with outliers clipped, over the mean amplitude."""

    clip: float = 5.0  # typical residuals, beyond which a pixel pulls no harder
    coded_clip: float = 2.2  # from a random start, on which a longer pull lets outliers pile up light
    subgradient_clip: float = 1.0  # by which every pixel pulls
    probe_wait: int = 2  # epochs before the probe moves: until the image is roughly right, it would be led astray
    probe_share: float = 0.15  # of each correction
    momentum: float = 0.9  # in ptychography, which passes slow changes of phase only from window to window ...
    pushes: int = 2  # ... so many times in an epoch
    momentum_stalls: int = 5  # before it is given up
    setback: float = 1.5  # times the lowest fit, likewise
    progress: float = 0.005  # an epoch has stalled unless the fit falls below its lowest by this share
    stalls: int = 2  # before the steps are halved
    plateau_stalls: int = 40
    halvings: int = 2  # after which the run ends
    pattern: float = 0.1  # of a frame that may be left in its residuals ...
    pattern_in_images: float = 0.2  # ... or of an image under a pupil, which is never quite coherent
    worst_fit: float = 0.4
    plateau_fit: float = 0.2  # under masks
    close_fit: float = 0.05  # under masks: a worse fit wants a second start to agree
    most_starts: int = 3  # under masks
    epochs: float = 1000
    least_lane_pixels: int = 2**14  # in a frame, below which threads spend their time waiting for Python
    least_lane_frames: int = 40
