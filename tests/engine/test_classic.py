"""Each expected track was worked out step by step from the rules in the method's paper."""

import math
from collections import Counter

import numpy as np
import pytest

from tests.engine.support import logistic, replay, run
from threshlab import Track, fit


@pytest.mark.parametrize(
    ("down", "up", "percent"),
    [(1, 1, 50.0), (2, 1, 70.7), (3, 1, 79.4), (4, 1, 84.1), (1, 2, 29.3)],
)
def test_a_staircase_converges_where_levitt_says(down, up, percent):
    keys = {"method": "staircase", "task": "yes-no", "down": down, "up": up, "steps": [0.5]}
    estimate = run(logistic(30, guess=0), start=30, trials=3_000, **keys).estimate
    assert 100 * estimate.p_target == pytest.approx(percent, abs=0.05)
    assert estimate.threshold == pytest.approx(
        30 + 2 * math.log(percent / (100 - percent)), abs=0.4
    )


def test_two_down_one_up_with_a_step_schedule():
    keys = {"steps": [8, 2], "step_reversals": [2], "reversals": 6, "start": 40}
    track, values = replay("11 11 0 11 11 10 0 11 0 11", method="staircase", **keys)
    assert values == [40, 40, 32, 32, 24, 32, 32, 30, 30, 28, 28, 30, 32, 32, 30, 32, 32]
    assert track.done
    assert track.estimate.threshold == (28 + 32 + 30 + 32) / 4


def test_a_log_staircase_steps_by_factors_and_takes_the_geometric_mean():
    keys = {"scale": "log", "low": 1, "high": 64, "steps": [2], "last_reversals": 2}
    track, values = replay("11 11 0 0 11", method="staircase", **keys)
    assert values == [64, 64, 32, 32, 16, 32, 64, 64]
    assert track.estimate.threshold == pytest.approx(32)


def test_kaernbachs_weighted_rule_steps_up_three_times_as_far_for_75_percent():
    _, values = replay("11011", method="staircase", p_target=0.75, steps=[1], start=30)
    assert values == [30, 29, 28, 31, 30]


def test_a_staircase_goes_on_from_what_was_presented_and_ignores_catch_trials():
    track = Track(method="staircase", task="yes-no", low=0, high=60, down=1, steps=[5])
    track.record(False, 20)
    track.record(True, -math.inf)
    assert track.next_value == 25


def test_a_staircase_that_runs_out_of_trials_says_so():
    assert (
        "cut-short" in run(logistic(30), method="staircase", trials=20, reversals=12).estimate.flags
    )


def test_pest_follows_taylor_and_creelmans_four_rules():
    down, up = "1111", "00"  # What Wald's test needs at 75% with W = 1.
    answers = down * 4 + up * 4 + down + up + down * 3 + up * 2
    keys = {"p_target": 0.75, "high": 200, "start": 150, "min_step": 0.25, "max_step": 24}
    track, values = replay(answers, method="pest", steps=[8], **keys)
    moves = [move for move in np.diff([*values, track.next_value]) if move]
    assert moves == [-8, -8, -16, -24, 12, 12, 12, 24, -12, 6, -3, -3, -6, 3, 3]


def test_pest_ends_at_the_level_it_would_test_next():
    keys = {"p_target": 0.75, "start": 40, "steps": [8], "min_step": 4}
    track, _ = replay("1111 00 1111", method="pest", **keys)
    assert track.done
    assert track.estimate.threshold == 40 - 8 + 4 - 2


def test_limits_alternates_series_and_averages_their_transitions():
    track = run(lambda value: value > 25, method="limits", task="yes-no", steps=[2], series=4)
    values = [trial.value for trial in track.history]
    assert values[:19] == list(range(60, 23, -2))
    assert values[19] in (14, 16, 18)
    assert values[-1] == 26
    assert track.estimate.threshold == 25
    assert track.estimate.p_target == 0.5


@pytest.mark.parametrize("task", ["yes-no", "3afc"])
def test_constant_stimuli_are_balanced_shuffled_and_fitted(task):
    keys = {"method": "constant", "task": task, "values": [22, 26, 30, 34, 38], "catch_rate": 0.2}
    track = run(logistic(30, guess=0.05 if task == "yes-no" else 1 / 3), trials=500, **keys)
    values = [trial.value for trial in track.history]
    assert set(Counter(values).values()) == ({80, 100} if task == "yes-no" else {100})
    assert values != [trial.value for trial in run(bool, trials=500, seed=1, **keys).history]
    x = [-math.inf if value is None else value for value in values]
    curve = fit(x, [trial.response for trial in track.history], task=task)
    assert track.estimate.threshold == pytest.approx(curve.threshold)
    assert track.estimate.slope == pytest.approx(0.5, rel=0.35)


@pytest.mark.parametrize("function", ["weibull", "gaussian"])
@pytest.mark.parametrize("scale", ["linear", "log"])
def test_a_fitted_slope_is_the_logistic_one_whatever_the_function(function, scale):
    listener = logistic(30, guess=0)
    values = np.linspace(25, 35, 6)
    keys = {"method": "constant", "task": "yes-no", "trials": 1_200, "function": function}
    if scale == "log":
        keys |= {"scale": "log", "low": 1, "high": 100, "values": 10 ** (values / 20)}
        track = run(lambda value: listener(20 * math.log10(value)), **keys)
    else:
        track = run(listener, values=values, **keys)
    assert track.estimate.slope == pytest.approx(10 if scale == "log" else 0.5, rel=0.3)


def test_a_single_constant_value_is_flagged_and_not_refused():
    estimate = run(logistic(30), method="constant", values=[32], trials=20).estimate
    assert estimate.threshold is None
    assert "one-level" in estimate.flags


def test_quest_is_watson_and_pellis_posterior():
    beta, delta, gamma, p = 3.5, 0.01, 0.5, 0.82
    keys = {"task": "2afc", "low": -3, "high": 1, "p_target": p, "prior_mean": -1, "prior_sd": 0.5}
    slope = 4 * beta * math.log(10) / math.e
    track, _ = replay("1101110110", method="quest", slope=slope, start=-1, **keys)
    thresholds = np.linspace(-3, 1, 4_001)
    epsilon = math.log10(-math.log((1 - (p - delta * gamma) / (1 - delta)) / (1 - gamma))) / beta
    weights = np.exp(-(((thresholds + 1) / 0.5) ** 2) / 2)
    for trial in track.history:
        unseen = np.exp(-(10 ** (beta * (trial.value - thresholds + epsilon))))
        right = delta * gamma + (1 - delta) * (1 - (1 - gamma) * unseen)
        weights *= right if trial.response else 1 - right
    assert track.next_value == pytest.approx(np.average(thresholds, weights=weights), abs=1e-4)


def test_best_pest_bisects_and_presents_the_likeliest_midpoint():
    _, values = replay("101", method="best-pest", task="yes-no", hypotheses=61)
    assert values == [60, 0, 30]
