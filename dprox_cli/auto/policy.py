"""The automatic rule's course.

A linear problem opens with a few stochastic steps, and is then finished. On a nonconvex problem each start opens, or
escapes by the problem's own method, and then settles on a smoothed loss. Starts follow each other until one speaks for
itself or enough agree. The best is then finished on the true loss.
"""

import math
from dataclasses import asdict, replace
from functools import partial

import numpy as np

from ..arrays import Arrays, Floats, prefixed, subgroup, unpacked
from ..engine.losses import has_bounded_slopes, is_piecewise_linear
from ..engine.losses.piecewise import Piecewise
from ..engine.passes import prox
from ..executors.base import Executor
from ..finish.barriers import nearest_feasible
from ..finish.convex import GAP, convex_step, stall_reason
from ..finish.descent import LEAST_DAMPING, Descent, descend
from ..finish.objective import Objective
from ..meter import Meter
from ..policies.base import Ending, Policy
from ..policies.gates import Planned
from ..problems.shard import View
from ..runs.experiment import Experiment
from ..streams import Stream, generator
from .evidence import Evidence
from .opening import Opening, Progress, stage_samples
from .search import NOTHING, Phase, Search, reduced
from .sizing import is_plainly_needed, needed_instead
from .tuning import Tuning
from .verdict import ambiguities, dependences, flaws, speaks_for_itself

SQUARED = Piecewise(-math.inf, math.inf, 1.0)

# Tolerances on the decrease that a step still promises, relative to the objective.
SETTLED = 1e-3  # times the unknowns for each sample, which is what noise itself costs
SETTLED_EVENLY = 1e-2  # where even columns leave no long valley to follow
FINISHED = 1e-7
FINISHED_ITERATIVELY = 1e-4  # with a kinked loss and too many unknowns to factorize at every step
POLISHED, POLISHING_STEPS = 1e-16, 30
POLISHED_AT_KINKS = 1e-11  # where the objective rises in proportion to the error, and not to its square
RECOMPARED = 3  # steps, before each of which the noise is looked at again
CHEAP = 1e9  # samples times unknowns squared, up to which a step takes milliseconds


class Auto(Policy):
    ends_by_itself = True

    def __init__(
        self, experiment: Experiment, tuning: Tuning, opens: bool, learns_noise: bool, may_recompare: bool
    ) -> None:
        """Without `opens`, there are no stochastic steps.

        With `learns_noise` it ends on the smoothed loss, and with `may_recompare` on the c that suits the noise.
        """
        self.experiment, self.problem = experiment, experiment.problem
        is_even = len(dict(self.problem.segments)) == 1 and not (self.problem.is_linear or experiment.basis.factors)
        self.objective = experiment.objective._replace(view=View(has_even_columns=is_even))
        self._learns_noise, self._may_recompare = learns_noise, may_recompare
        self.tuning, self._opens = tuning, opens
        self.gate = Planned(np.array([np.inf]))
        self.observed = stage_samples(experiment)
        self._first = experiment.basis.to_user(experiment.start)
        self._is_convex = self.problem.is_linear and not self.objective.terms.concavity

    def begin(self, executor: Executor) -> None:
        self.executor, self.opening = executor, Opening(self.experiment, executor, self.gate, self.tuning)  # type: ignore[arg-type]
        self.search, self.descent = Search(self._first, freedom=self.problem.freedom), Descent(self._first)
        self._begin_opening()

    @property
    def is_stepping(self) -> bool:  # type: ignore[override]
        return self.search.phase == "opening"

    @property
    def starts(self) -> int:  # type: ignore[override]
        return self.search.starts

    def point(self) -> Floats | None:
        return None if self.is_stepping else self.descent.x

    def lengths(self, first: int, count: int) -> Floats:
        return self.opening.lengths(count)

    def review(self, iterations: int, mean_delay: float) -> None:
        self.opening.review(iterations, mean_delay)
        if self.opening.progress.is_over:
            x, origin = self.experiment.basis.to_user(self.executor.x), self.search.origin
            # Steps in unknown units can do harm. On other problems, a lower objective may be a worse start.
            may_be_worse = self.problem.is_linear or self.problem.is_opaque
            if not np.isfinite(x).all() or (may_be_worse and not self.objective.at(x) <= self.objective.at(origin)):
                x = origin
            self._enter("opened", x)

    def work(self, meter: Meter) -> None:
        steps = {
            "opened": self._open_up,
            "escaping": self._escape,
            "settling": self._settle,
            "sharpening": self._settle,
            "finishing": self._finish,
        }
        steps.get(self.search.phase, self._polish)(meter)
        if meter.is_spent and self.ending and not self.ending.gap <= GAP:  # a step that was cut short shows nothing
            self.ending = None

    def _enter(self, phase: Phase, x: Floats) -> None:
        terms = self.objective.regularizer.convex_terms(x)
        self.search.phase, self.descent = phase, Descent(nearest_feasible(terms, x))

    def _begin_opening(self) -> None:
        if self._opens:
            self.search.phase = "opening"
            self.opening.begin()
        if not self._opens or not math.isfinite(self.opening.progress.length):
            self._enter("opened", self.search.origin)

    def _start_from(self, x: Floats) -> None:
        self.search.origin = x
        self.executor.restart(prox(self.experiment.method, self.experiment.basis.to_working(x), 0.0))
        self._begin_opening()

    # The phases

    def _open_up(self, meter: Meter) -> None:
        """An opening that has ended on an exact fit needs nothing more."""
        if self.problem.is_linear:
            self.search.phase, self.search.is_confirmed = "finishing", True
            if not self._is_convex:  # from 0, the first step minimizes the convex function nearest to the regularizer
                self._enter("finishing", self._first)
            return self._finish(meter)
        evidence = Evidence(self.objective, self.descent.x, meter)
        if evidence.is_settled and self._has_no_penalty and speaks_for_itself(evidence, self.tuning):
            self.descent = replace(self.descent, ending="stationary")
            return self._judge(evidence, meter)
        self.search.phase = "settling"

    def noise_model(self) -> Objective:
        if math.isnan((search := self.search).offset):
            return self.objective
        return self.objective._replace(
            view=self.objective.view._replace(offset=search.offset), measurement_size=search.size
        )

    def _escape(self, meter: Meter) -> None:
        """By the problem's own method, or else by least squares, which has fewer plateaus than a robust loss."""
        search = self.search
        rng, share = generator(self.experiment.seed, Stream.START, search.starts), meter.half()
        if (x := self.problem.escape(self.experiment.shards, rng, search.best, share)) is None:
            x = self._settled_from(
                search.next_start(self.experiment, rng), self.objective._replace(loss=SQUARED), share, 0.0
            )
        search.escapes += 1
        self._enter("settling", x)

    def _settled_from(self, x: Floats, objective: Objective, meter: Meter, smoothing: float) -> Floats:
        state = Descent(x)
        while not (state.ending or meter.is_spent) and state.steps < self.tuning.settling_steps:
            state = descend(objective, state, self._settled, meter, smoothing)
        return state.x

    @property
    def _settled(self) -> float:
        return (SETTLED_EVENLY if self.opening.sees_all and self.objective.view.has_even_columns else SETTLED) * min(
            self.problem.freedom / self.problem.samples, 1.0
        )

    def _look_at_noise(self, meter: Meter) -> None:
        if (
            self._may_recompare
            and self.descent.steps < RECOMPARED
            and (suited := self.problem.suited_to_noise(self.experiment.shards, self.descent.x))
        ):
            self.search.offset, self.search.size = suited
            self.descent = replace(self.descent, lengths=np.zeros(1))
            meter.count(1)

    def _settle(self, meter: Meter) -> None:
        self._look_at_noise(meter)
        is_sharp = self.search.phase == "sharpening"
        cap = (
            self.tuning.cap
            if self.opening.sees_all and not is_sharp and has_bounded_slopes(self.objective.loss)
            else math.inf
        )
        objective, smoothing = (
            (self.objective, self.tuning.sharp_smoothing) if is_sharp else (self.noise_model(), self.tuning.smoothing)
        )
        self.descent = state = descend(objective, self.descent, self._settled, meter, smoothing, cap)
        # A user's own start is worth following down a long valley.
        least_gain = 1e-3 if self.problem.is_opaque and self.search.starts == 1 else 0.1
        if state.ending or (state.steps % self.tuning.settling_steps == 0 and state.gain < least_gain):
            evidence = Evidence(self.objective, state.x, meter)
            # Many outliers can pass for noise under wide smoothing, where a sharper loss would single them out.
            may_hide = has_bounded_slopes(self.objective.loss) and not (is_sharp or evidence.scales.is_exact)
            has_many = evidence.misfits > self.tuning.few_outliers * (self.problem.samples - evidence.freedom)
            if may_hide and ((has_many and self.opening.sees_all) or not speaks_for_itself(evidence, self.tuning)):
                return self._enter("sharpening", state.x)
            self._judge(evidence, meter)

    def _judge(self, evidence: Evidence, meter: Meter) -> None:
        """A start has ended."""
        if (settled := self._tried_smaller(evidence, meter)) is None:
            return
        evidence, search = settled, self.search
        is_enough = search.admits(evidence, self._first, self.tuning)
        # Where rows are narrow, those that do not fit may be the edge of a plateau.
        if (
            is_enough
            and not search.escapes
            and evidence.misfits
            and self.problem.has_escape
            and evidence.has_narrow_rows
        ):
            return self._go_on(meter, escaping=True)
        search.is_confirmed = is_enough
        if not is_enough:
            return self._go_on(meter)
        if (
            evidence.scales.is_exact or (self._learns_noise and search.phase == "settling")
        ) and self.descent.ending == "stationary":
            return self._conclude(evidence, is_stationary=True)
        self._enter("finishing", search.best)
        if self.problem.is_opaque:  # it has earned that trust
            self.descent = replace(self.descent, damping=LEAST_DAMPING)

    def _tried_smaller(self, evidence: Evidence, meter: Meter) -> Evidence | None:
        """The evidence for the smallest model that is enough, or None if a smaller one is now being tried."""
        search = self.search
        if len(search.richer):
            x, search.richer = search.richer, NOTHING
            settle = partial(self._settled_from, objective=self.objective, meter=meter, smoothing=self.tuning.smoothing)
            if richer := needed_instead(evidence, x, settle):
                self._enter("settling", richer.x)
                return richer
            search.freedom, search.best, search.best_value = evidence.freedom, NOTHING, math.inf
        smaller = self.problem.simpler(evidence.x) if self._has_no_penalty else None
        if smaller is None or (len(search.best) and not self.objective.at(evidence.x) < 0.9 * search.best_value):
            return evidence
        if is_plainly_needed(evidence, smaller):
            return evidence
        search.richer = evidence.x
        self._start_from(reduced(self.problem, self._first, self.problem.freedom_at(smaller)))
        return None

    def _go_on(self, meter: Meter, escaping: bool = False) -> None:
        search = self.search
        if search.starts >= self.tuning.most_starts:
            return self._enter("finishing", search.best if len(search.best) else self._first)
        search.starts += 1
        if escaping or (search.starts % 2 == 1 and len(search.best) and not self.problem.is_opaque):
            search.phase = "escaping"
        else:
            self._start_from(
                search.next_start(self.experiment, generator(self.experiment.seed, Stream.START, search.starts))
            )

    @property
    def _has_no_penalty(self) -> bool:
        return not self.objective.terms.has_penalty

    @property
    def _is_cheap(self) -> bool:
        return self.problem.samples * self.problem.size**2 <= CHEAP

    def _finish(self, meter: Meter) -> None:
        if self._learns_noise:
            self._look_at_noise(meter)
            self.descent = state = descend(
                self.noise_model(), self.descent, self._settled, meter, self.tuning.smoothing, self.tuning.cap
            )
            if state.ending or (not self.search.is_confirmed and state.steps >= self.tuning.settling_steps):
                self._conclude(Evidence(self.objective, state.x, meter), state.ending == "stationary")
            return
        if self._is_convex:
            self.descent = state = convex_step(self.objective, self.descent, meter)
            if state.ending:
                reasons = [] if state.ending == "stationary" else [stall_reason(state)]
                notes = dependences(self.objective, state.rank, meter) if self._has_no_penalty else []
                self.ending = Ending(not reasons, reasons + notes, state.gap, state.value)
            return
        is_kinked = is_piecewise_linear(self.objective.loss)
        tolerance = FINISHED_ITERATIVELY if is_kinked and not (self._is_cheap or self.problem.is_linear) else FINISHED
        self.descent = state = descend(self.objective, self.descent, tolerance, meter)
        if state.ending == "stationary" and self._is_cheap and self.search.is_confirmed:
            damping = state.damping if self.problem.is_opaque else math.nan
            self.search.phase, self.descent = (
                "polishing",
                replace(state, ending="", steps=0, fruitless=0, damping=damping),
            )
        elif state.ending or (not self.search.is_confirmed and state.steps >= self.tuning.settling_steps):
            self._conclude(Evidence(self.objective, state.x, meter), state.ending == "stationary")

    def _polish(self, meter: Meter) -> None:
        tolerance = POLISHED_AT_KINKS if is_piecewise_linear(self.objective.loss) else POLISHED
        self.descent = state = descend(self.objective, self.descent, tolerance, meter)
        if state.ending or state.steps >= POLISHING_STEPS:
            self._conclude(Evidence(self.objective, state.x, meter), is_stationary=True)

    def _conclude(self, evidence: Evidence, is_stationary: bool) -> None:
        search, doubts = self.search, []
        if not self.problem.is_linear:
            doubts = flaws(evidence, self._first) + ambiguities(evidence, self.experiment.basis.diagnoses)
        unconfirmed = [] if search.is_confirmed else [search.doubt]
        if not evidence.fit <= self.tuning.exact_fit:
            shards, working = self.experiment.shards, self.experiment.basis.to_working(evidence.x)
            doubts = self.problem.mismatches(shards, evidence.x, working, evidence.batch.meter) or doubts
        doubts += unconfirmed
        if not doubts and not is_stationary:
            doubts = ["No step lowers the objective any more, yet the point is not stationary."]
        self.ending = Ending(not doubts, doubts + self.problem.remarks(evidence.x))

    def give_up(self) -> Ending:
        search, point = self.search, self.point()
        current = self.experiment.basis.to_user(self.executor.x) if point is None else point
        points = [x for x in (current, search.best, search.richer, self._first) if len(x)]
        feasible = [nearest_feasible(self.objective.regularizer.convex_terms(x), x) for x in points]
        best = int(np.argmin(np.nan_to_num([self.objective.at(x) for x in feasible], nan=np.inf)))
        gap = self.descent.gap if best == 0 else math.nan
        self._enter("finishing", feasible[best])
        if search.starts > 1 and not search.is_confirmed:
            return Ending(False, [search.doubt])
        return Ending(
            False, ["The solution is not yet shown to be optimal. A larger budget in [stop] would go further."], gap
        )

    def save(self) -> Arrays:
        parts = {"search": self.search, "descent": self.descent, "opening": self.opening.progress}
        saved = {path: array for name, part in parts.items() for path, array in prefixed(name, asdict(part)).items()}  # type: ignore[call-overload]
        return saved | {"knobs": self.gate.knobs.copy()}  # type: ignore[attr-defined]

    def restore(self, saved: Arrays) -> None:
        self.search = Search(**unpacked(subgroup(saved, "search")))
        self.descent = Descent(**unpacked(subgroup(saved, "descent")))
        self.opening.progress = Progress(**unpacked(subgroup(saved, "opening")))
        self.gate.knobs[:] = saved["knobs"]  # type: ignore[attr-defined]
