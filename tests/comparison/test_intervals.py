import numpy as np
import pytest

from agmodel.comparison import intervals
from agmodel.comparison.intervals import SplitResults

TRIALS = 300


def chance(odds):
    return 1 / (1 + np.exp(-odds))


def sample(right, source=None):
    right = np.array(right, float)
    return [SplitResults(right, np.arange(right.shape[1]) if source is None else np.array(source))]


def coverage(samples, seeds, rows, spread, between=0.0, skills=(1.5, 1.0), failing=0.0):
    """How often the intervals hold the true accuracy, and the true difference.

    On the scale of log odds, rows differ by 2, seeds by `spread`, and a model's samples by
    `between`. A run that fails loses 8.
    """
    rng = np.random.default_rng(0)

    def odds(*shape):
        return spread * rng.normal(size=shape) - 8 * (rng.random(shape) < failing)

    def draw(skill, ease):
        own = skill + between * rng.normal() + odds(seeds, 1)
        return sample(rng.random((seeds, rows)) < chance(own + ease))

    everything = odds(200_000) + np.hypot(2, between) * rng.normal(size=200_000)
    better, worse = (chance(skill + everything).mean() for skill in skills)
    covered = []
    for _ in range(TRIALS):
        eases = 2 * rng.normal(size=(samples, rows))
        first, second = ([draw(skill, ease) for ease in eases] for skill in skills)
        alone, paired = intervals.accuracy(first), intervals.difference(first, second)
        covered.append(
            [alone.low <= better <= alone.high, paired.low <= better - worse <= paired.high]
        )
    return np.mean(covered, axis=0)


@pytest.mark.parametrize(
    "design",
    [
        (1, 3, 100, 0.2),
        (1, 3, 1000, 0.1),
        (1, 3, 1000, 0.3),
        (1, 3, 1000, 1),
        (1, 5, 1000, 0.5),
        (4, 1, 192, 0.5, 0.3),
        (4, 2, 32, 0.5),
        (4, 2, 192, 0.5, 0.5),
        (4, 2, 192, 1, 0.3, (7, -1)),
    ],
)
def test_an_interval_covers_the_truth_about_95_times_in_100(design):
    alone, paired = coverage(*design)
    assert 0.89 <= alone <= 0.99 and 0.925 <= paired <= 0.995


@pytest.mark.parametrize(("samples", "seeds"), [(1, 3), (1, 5), (4, 2)])
@pytest.mark.parametrize("failing", [0.2, 0.5])
def test_a_recipe_whose_runs_succeed_or_fail_seldom_beats_itself(samples, seeds, failing):
    assert coverage(samples, seeds, 192, 0.2, skills=(6, 6), failing=failing)[1] >= 0.93


def test_pairing_settles_what_two_intervals_cannot_and_few_rows_prove_little():
    worse, better = ([sample([np.arange(400) < right] * 3)] for right in (200, 215))
    assert intervals.accuracy(better).low < intervals.accuracy(worse).high
    assert intervals.difference(better, worse).low > 0
    assert intervals.accuracy([sample(np.ones((3, 10)))]).low < 0.8
    assert intervals.accuracy([sample(np.ones((3, 1000)))])[1:] == pytest.approx((0.997, 1), 1e-3)


@pytest.mark.parametrize("others", [10, 100, 2000])
def test_three_rows_repeated_30_times_settle_nothing(others):
    source = [*np.repeat(range(3), 30), *range(3, 3 + others)]
    ours, theirs = np.ones((3, len(source))), [np.array(source) >= 3] * 3
    assert intervals.difference([sample(ours)], [sample(theirs)]).low > 0
    gain = intervals.difference([sample(ours, source)], [sample(theirs, source)])
    assert gain.low < 0 and gain.mean == pytest.approx(90 / len(source))


def test_repeating_every_row_changes_nothing():
    right = np.random.default_rng(0).random((3, 40)) < [[0.3], [0.5], [0.8]]
    repeated = sample(right.repeat(30, axis=1), np.arange(40).repeat(30))
    assert intervals.accuracy([repeated]) == pytest.approx(intervals.accuracy([sample(right)]))


def test_splits_weigh_the_same_whatever_their_size():
    assert intervals.accuracy([sample(np.ones((2, 90))) + sample(np.zeros((2, 10)))]).mean == 0.5


def test_figures_of_whole_runs_get_the_textbook_intervals():
    points = [intervals.student_t(freedom) for freedom in (1, 2, 7, 30)]
    assert points == pytest.approx([12.706, 4.303, 2.365, 2.042], abs=1e-3)
    assert intervals.of_runs([1, 2, 3]) == pytest.approx((2, -0.484, 4.484), abs=1e-3)
    assert intervals.between_runs([4, 5, 6], [1, 2, 3]) == pytest.approx((3, 0.733, 5.267), 1e-3)
    assert intervals.between_runs([4, 5, 6], [2, 2]) == pytest.approx((3, 0.516, 5.484), 1e-3)
    assert intervals.of_runs([2, 2]) == (2, 2, 2)
    assert intervals.of_runs([2]) == (2, -np.inf, np.inf)
