"""The automatic rule for frames: full steps, clipped at a few typical residuals, and shortened once they stall."""

import math
from dataclasses import asdict, dataclass, field

import numpy as np

from ..arrays import Arrays, Floats, unpacked
from ..executors.base import Executor
from ..policies.base import Ending, Policy
from ..policies.gates import Planned
from ..problems.frames.geometry import is_in_the_corners
from ..problems.frames.optics import centred_transform
from ..problems.frames.problem import Frames
from ..problems.frames.stepper import CLIP, IMAGE_SHARE, PROBE_SHARE
from ..runs.experiment import Experiment
from ..streams import Stream, generator
from .opening import ALL_THE_WAY
from .tuning import FrameTuning

EXACT = 30  # roundings: a fit that is this good is exact


@dataclass
class Course:
    left: int = 0  # iterations of this stage
    stages: int = 0  # of this start
    fit: float = math.inf  # of the latest stage
    lowest_fit: float = math.inf
    stalls: int = 0
    halvings: int = 0
    has_momentum: bool = False
    starts: int = 1
    mean_delay: float = 0.0
    best: Floats = field(default_factory=lambda: np.empty(0))  # of the earlier starts
    best_fit: float = math.inf


class FrameAuto(Policy):
    ends_by_itself = True
    longest_lead = 2  # or a stage would be judged on some of the frames, and the image be fitted to those

    def __init__(self, experiment: Experiment, tuning: FrameTuning, adds_momentum: bool) -> None:
        assert isinstance(experiment.problem, Frames)
        self.experiment, self.problem, self.tuning = experiment, experiment.problem, tuning
        self._adds_momentum = adds_momentum and not self.problem.optics.is_spectrum
        self.gate: Planned = Planned(np.zeros(3))
        self._stage = math.ceil(self.problem.samples / experiment.batch)
        self.observed = self._stage * experiment.batch

    @property
    def starts(self) -> int:  # type: ignore[override]
        return self.course.starts

    def begin(self, executor: Executor) -> None:
        self.executor, self.course = executor, Course(left=self._stage, has_momentum=self._adds_momentum)
        self._turn_knobs()

    def lengths(self, first: int, count: int) -> Floats:
        return np.full(min(count, self.course.left), ALL_THE_WAY if self.experiment.method.prox_linear else 1.0)

    def _turn_knobs(self) -> None:
        course, tuning, problem, method = self.course, self.tuning, self.problem, self.experiment.method
        # Replies in flight correct the same pixels again.
        seen = 1.0 if problem.probe is None else min(problem.looks_at_a_pixel / problem.samples, 1.0)
        in_flight = 0.0 if self.executor.blends_replies else course.mean_delay * self.experiment.batch
        share = 0.5**course.halvings / (1 + in_flight * seen) * (1 - method.momentum)
        self.executor.push = tuning.momentum if course.has_momentum else 0.0
        knobs = self.gate.knobs
        clip = tuning.coded_clip if problem.probe is None else tuning.clip
        knobs[CLIP], knobs[IMAGE_SHARE] = clip if method.prox_linear else tuning.subgradient_clip, share
        knobs[PROBE_SHARE] = 0.0 if course.stages < tuning.probe_wait else tuning.probe_share * share / (1 + in_flight)

    def review(self, iterations: int, mean_delay: float) -> None:
        course, tuning = self.course, self.tuning
        course.left -= iterations
        if course.left:
            return
        misfits, lights = self.executor.log.observed.T
        misfit, light, is_lit = misfits.sum(), lights.sum(), misfits > 0
        # Progress on a dim frame counts as much as on a bright one: in a spectrum, the dim ones hold the fine detail.
        by_frame = math.exp(np.log(misfits[is_lit] / lights[is_lit]).sum() / max(is_lit.sum(), 1))
        course.left, course.stages, course.mean_delay = self._stage, course.stages + 1, mean_delay
        course.fit, course.stalls = float(misfit / light) if light else 0.0, course.stalls + 1
        is_setback = by_frame > tuning.setback * course.lowest_fit
        if not math.isfinite(course.fit):
            self.ending = Ending(False, ["The steps overflowed. Try a step.rule with short steps."])
        elif course.fit < EXACT * np.finfo(self.problem.optics.real).eps:
            self._conclude()
        elif by_frame < (1 - tuning.progress) * course.lowest_fit:
            course.lowest_fit, course.stalls = by_frame, 0
        elif course.has_momentum and (course.stalls >= tuning.momentum_stalls or is_setback):
            course.has_momentum, course.stalls, course.lowest_fit = False, 0, by_frame
        elif course.stalls >= self._patience and not course.has_momentum:
            course.halvings, course.stalls = course.halvings + 1, 0
            if course.halvings > tuning.halvings:
                self._conclude()
        self._turn_knobs()

    @property
    def _patience(self) -> float:
        """From a random start, a coded image lies on a plateau for a while."""
        is_on_plateau = (
            self.problem.probe is None and self.course.fit > self.tuning.plateau_fit and not self.course.halvings
        )
        return self.tuning.plateau_stalls if is_on_plateau else self.tuning.stalls

    def _conclude(self) -> None:
        problem, course, tuning, x = self.problem, self.course, self.tuning, self.executor.x
        doubts = problem.diagnoses(problem.samples)
        if problem.probe is not None:
            pattern = problem.pattern_left(self.experiment.shards, x)
            if pattern > (tuning.pattern_in_images if problem.optics.is_spectrum else tuning.pattern):
                doubts.append(
                    f"{pattern:.0%} of a typical frame is unexplained, and is not noise. "
                    "Check the order, signs and unit of the positions, the probe, and data.amplitudes."
                )
            elif course.fit > tuning.worst_fit:
                doubts.append(f"The residuals are {course.fit:.0%} of the amplitudes: there may be too little light.")
        elif course.fit > tuning.close_fit and not doubts and not self._agrees_with_best():
            if course.starts < tuning.most_starts:
                return self._start_again()
            self.executor.restart(course.best)
            doubts.append(f"No two of {course.starts} starts agree: there may be too few masks, or too much noise.")
        elif is_in_the_corners(np.abs(centred_transform(problem.solution(x))) ** 2):
            doubts.append(
                "The image alternates in sign from pixel to pixel, as it does if the frames have their zero frequency "
                "in the corner. If so, centre them as fftshift does."
            )
        self.ending = Ending(not doubts, doubts)

    def _agrees_with_best(self) -> bool:
        """Under masks, a plateau fits as well as a noisy image does. But each start finds another plateau."""
        course, x = self.course, self.executor.x
        agrees = len(course.best) > 0 and self.problem.distances(x[None], course.best)[0] < course.fit * 2
        if course.fit < course.best_fit:
            course.best, course.best_fit = x.copy(), course.fit
        return agrees

    def _start_again(self) -> None:
        course = self.course
        rng = generator(self.experiment.seed, Stream.START, course.starts)
        self.executor.restart(self.problem.start(self.experiment.shards, rng))
        self.course = Course(self._stage, starts=course.starts + 1, best=course.best, best_fit=course.best_fit)

    def give_up(self) -> Ending:
        return Ending(False, ["The fit was still improving. A larger budget in [stop] would go further."])

    def save(self) -> Arrays:
        return {name: np.array(value) for name, value in asdict(self.course).items()}

    def restore(self, saved: Arrays) -> None:
        self.course = Course(**unpacked(saved))
        self._turn_knobs()
