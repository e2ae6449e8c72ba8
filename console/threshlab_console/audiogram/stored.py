"""Stored audiograms, as a chart and a methods section need them."""

from collections.abc import Iterable, Mapping

from threshlab_console.audiogram import sounds
from threshlab_console.audiogram.settings import read_settings
from threshlab_console.experiments import Setup
from threshlab_console.store import BlockRow
from threshlab_protocol.messages.audiogram import Place
from threshlab_protocol.messages.engine import Estimate


def place_of(setup: Setup) -> Place:
    return setup.parameters["ear"], setup.parameters["frequency"]


def collect(blocks: Iterable[BlockRow]) -> tuple[dict[Place, Estimate], set[Place]]:
    """The estimates of these audiogram blocks, and the places that were measured with masking.

    A later block replaces an earlier one, but an unmasked threshold never replaces a masked one.
    """
    estimates: dict[Place, Estimate] = {}
    masked: set[Place] = set()
    for block in blocks:
        for track in block.tracks:
            if block.kind != "audiogram" or track.setup is None:
                continue
            place = place_of(track.setup)
            if block.settings["masking"]:
                masked.add(place)
            elif place in masked:
                continue
            estimates[place] = track.estimate or Estimate(threshold=None)
    return estimates, masked


def methods_text(stored_settings: Mapping[str, object]) -> str:
    """A paragraph for a paper, from an audiogram block's `settings`."""
    settings = read_settings(stored_settings)
    ears = "each ear" if settings.ear == "both" else f"the {settings.ear} ear"
    frequencies = ", ".join(map(str, sorted(settings.frequencies)))
    sentences = [
        f"Air-conduction thresholds were measured in {ears} at {frequencies} Hz, with "
        f"{sounds.PULSES} tone pulses of {sounds.PULSE_MS:g} ms ({sounds.RAMP_MS:g} ms "
        f"raised-cosine ramps, {sounds.GAP_MS:g} ms apart) after an irregular wait.",
        f"Listeners pressed a key on hearing them, within {settings.timeout_s:g} s of their end.",
    ]
    if settings.method == "bayes":
        sentences.append(
            "Each tone's ear, frequency and level were chosen from a joint posterior over all "
            "thresholds, with a prior fitted to NHANES 2011-2012, until no threshold's posterior "
            f"SD was above {settings.precision:g} dB. Thresholds are posterior means of the 50% "
            "point, with 95% credible intervals."
        )
    else:
        sentences.append(
            "Levels followed the modified Hughson-Westlake method (down 10 dB, up 5 dB, from "
            "30 dB HL); the threshold was the first level heard on two ascents and on at least "
            "half of those that reached it."
        )
    if settings.catch_rate:
        sentences.append(f"About {settings.catch_rate:.0%} of trials were silent.")
    if settings.masking:
        sentences.append(
            "The other ear received a continuous third-octave band of noise at each frequency, "
            f"at {settings.masking_level:g} dB of effective masking."
        )
    return " ".join(sentences)
