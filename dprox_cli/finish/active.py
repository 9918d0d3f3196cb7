"""A quadratic with l1 terms and bounds, minimized by guessing which entries lie at a kink or a bound.

Coordinate descent makes the guess, one linear solve gives the other entries, and the optimality conditions check it.
"""

import numpy as np

from ..arrays import Floats
from ..engine.cache import call
from ..engine.coordinates import sweep_coordinates
from ..regularizers.base import Terms
from .newton import Newton

SWEEPS, GUESSES = 15, 12  # the sweeps come before each guess
SLACK = 1e-9  # of the optimality conditions, relative to their terms


def minimize_by_guess(
    newton: Newton, diagonal: Floats, terms: Terms, x: Floats, gradient: Floats
) -> tuple[Floats, Floats] | None:
    """The minimizer and the quadratic's gradient there, or None if no guess was right.

    The quadratic has that gradient at x, and the Newton matrix's rows with `diagonal` as its Hessian.
    """
    hessian, y, slopes = newton.gram() + np.diag(diagonal), x.copy(), gradient.copy()
    l1, lower, upper = (np.array(np.broadcast_to(own, x.shape), float) for own in (terms.l1, terms.lower, terms.upper))
    for _ in range(GUESSES):
        call(sweep_coordinates, hessian, l1, lower, upper, y, slopes, SWEEPS)
        is_held = ((y == 0) & (l1 > 0)) | (y == lower) | (y == upper)
        newton.set_diagonal(diagonal + 1e30 * is_held * hessian.diagonal())
        step = ~is_held * newton.solve(~is_held * -(slopes + l1 * np.sign(y)), SLACK)
        point, at_point = y + step, slopes + hessian @ step
        least = np.where(point == lower, -np.inf, np.where(point > 0, l1, -l1))
        most = np.where(point == upper, np.inf, np.where(point < 0, -l1, l1))
        slack = SLACK * (l1 + np.abs(gradient))
        if ((lower <= point) & (point <= upper) & (least - slack <= -at_point) & (-at_point <= most + slack)).all():
            return point, -np.clip(-at_point, least, most)
        # Sweeps alone crawl where columns are nearly dependent. They go on from as far along the step as pays.
        near = np.maximum(lower, np.where((y > 0) & (l1 > 0), 0.0, -np.inf))
        far = np.minimum(upper, np.where((y < 0) & (l1 > 0), 0.0, np.inf))
        with np.errstate(all="ignore"):
            first_stop = np.nanmin(np.where(step > 0, far - y, near - y)[step != 0] / step[step != 0], initial=1.0)
        moves = (y + np.array([1, 0.5, 0.2, first_stop, 0])[:, None] * step).clip(near, far) - y
        images = moves @ hessian
        best = np.argmin(np.sum(moves * (slopes + images / 2 + l1 * np.sign(y)), axis=1))
        y, slopes = y + moves[best], slopes + images[best]
    return None
