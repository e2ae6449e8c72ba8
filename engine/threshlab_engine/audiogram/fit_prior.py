"""Fits the population prior: `python -m threshlab_engine.audiogram.fit_prior audiograms.csv`.

The file has a header and one person a row, in dB HL, with columns from `right_500` to `left_8000`.
The result, on stdout, is prior.json. Only the first `FITTED_ROWS` are used, which leaves the rest
for the benchmark.
"""

import json
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from threshlab_protocol.messages.audiogram import DEFAULT_FREQUENCIES, EARS

FITTED_ROWS = 1200
COMPONENTS = 5
CREDIT = (
    "Fitted to air-conduction thresholds of US adults aged 20 to 69: NHANES 2011-2012, Audiometry "
    "(AUX_G), US National Center for Health Statistics, measured by the survey's examiners. "
    "US government work, public domain."
)
# The survey reads in 5 dB steps, and a threshold lies anywhere within its step.
_STEP_VARIANCE = 5**2 / 12

Array = NDArray[np.float64]


def read_audiograms(path: Path) -> Array:
    """People by thresholds: the right ear's frequencies, then the left's."""
    table = np.genfromtxt(path, delimiter=",", names=True)
    return np.column_stack([table[f"{ear}_{hz}"] for ear in EARS for hz in DEFAULT_FREQUENCIES])


def fit(audiograms: Array, components: int = COMPONENTS) -> tuple[Array, Array, Array]:
    """Weights, means and covariances of a Gaussian mixture, by expectation maximisation.

    Everyone also enters with their ears swapped, so no component prefers an ear.
    """
    size = audiograms.shape[1]
    people = np.vstack([audiograms, np.roll(audiograms, size // 2, axis=1)])
    # Start from bands of overall loss, which makes the fit repeatable with no seed.
    loss = people.mean(axis=1)
    bands = np.digitize(loss, np.quantile(loss, np.arange(1, components) / components))
    shares = np.eye(components)[bands].T
    for _ in range(300):
        counts = shares.sum(axis=1)
        means = shares @ people / counts[:, None]
        offsets = people - means[:, None]
        scatter = (shares[:, :, None] * offsets).mT @ offsets / counts[:, None, None]
        covariances = scatter + _STEP_VARIANCE * np.eye(size)
        distances = (offsets @ np.linalg.inv(covariances) * offsets).sum(axis=2)
        scale = np.log(counts) - np.linalg.slogdet(covariances).logabsdet / 2
        log_shares = scale[:, None] - distances / 2
        shares = np.exp(log_shares - np.logaddexp.reduce(log_shares))
    return counts / counts.sum(), means, covariances


def describe(audiograms: Array) -> dict[str, object]:
    """The content of prior.json. By symmetry, one ear's mean and two blocks say everything."""
    half = len(DEFAULT_FREQUENCIES)
    components = [
        {
            "weight": round(weight, 4),
            "mean": mean[:half].round(2).tolist(),
            "same_ear": covariance[:half, :half].round(2).tolist(),
            "other_ear": covariance[:half, half:].round(2).tolist(),
        }
        for weight, mean, covariance in zip(*fit(audiograms[:FITTED_ROWS]), strict=True)
    ]
    return {"credit": CREDIT, "frequencies": DEFAULT_FREQUENCIES, "components": components}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(json.dumps(describe(read_audiograms(Path(sys.argv[1])))).replace(' "', '\n"'))
