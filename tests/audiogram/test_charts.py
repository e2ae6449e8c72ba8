"""The averages, and the chart on paper and in a terminal."""

import math

import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from rich.console import Console

from threshlab_console.audiogram import AudiogramChart, draw_audiogram, pure_tone_averages
from threshlab_protocol.messages.engine import Estimate


def at(level, *flags):
    return Estimate(threshold=level, low=level - 6, high=level + 6, flags=flags)


ESTIMATES = {
    ("right", 500): at(0),
    ("right", 1000): at(10),
    ("right", 2000): at(20),
    ("right", 4000): at(40, "unfinished"),
    ("left", 500): at(40),
    ("left", 1000): at(60, "cross-hearing"),
    ("left", 2000): at(50),
    ("left", 4000): Estimate(threshold=None, low=80, flags=("no-response",)),
    ("left", 8000): Estimate(threshold=None, flags=("untested",)),
}


def lines(estimates, width, height, **options):
    console = Console(width=width)
    with console.capture() as captured:
        console.print(AudiogramChart(estimates, height=height, **options))
    return captured.get().splitlines()


def test_an_average_needs_every_threshold_and_keeps_their_doubts():
    found = [(a.name, a.ear, a.level_db_hl, a.text, a.flags) for a in pure_tone_averages(ESTIMATES)]
    assert found == [
        ("PTA3", "right", 10, "10 dB HL", ()),
        ("PTA3", "left", 50, "50 dB HL", ("cross-hearing",)),
        ("PTA4", "left", 57.5, "> 57 dB HL", ("cross-hearing", "no-response")),
    ]


def test_the_figure_has_red_circles_blue_crosses_and_level_downward():
    axes = Figure().subplots()
    draw_audiogram(axes, ESTIMATES, masked={("left", 2000)})
    points = {}
    for line in axes.lines:
        if line.get_marker() != "None":
            red, _, blue = to_rgb(line.get_color())
            key = line.get_marker(), "red" if red > blue else "blue"
            x, y = line.get_xydata()[0]
            points.setdefault(key, []).append((2 ** round(x - math.log2(500)) * 500, y))
    assert points == {
        ("o", "red"): [(500, 0), (1000, 10), (2000, 20), (4000, 40)],
        ("x", "blue"): [(500, 40), (1000, 60), (4000, 80)],
        ("s", "blue"): [(2000, 50)],
    }
    assert axes.yaxis_inverted()
    assert list(axes.collections[0].get_segments()[0][:, 1]) == [-6, 6]
    [arrow] = [each for each in axes.texts if each.arrow_patch]
    assert arrow.xy[1] > arrow.xyann[1] == 80


def test_the_terminal_puts_each_mark_on_its_level_and_over_its_frequency():
    drawn = lines(ESTIMATES, 70, 23)
    rows = {int(line[:4]): line for line in drawn if "┤" in line}
    assert rows[10].index("O") == pytest.approx(drawn[-2].index("1k"), abs=2)
    assert rows[60].index("X?") == pytest.approx(drawn[-2].index("1k"), abs=2)
    assert rows[80].index("X") == pytest.approx(drawn[-2].index("4k"), abs=2)
    assert "↘" in drawn[drawn.index(rows[80]) + 1]
    assert "│" in drawn[drawn.index(rows[60]) + 1][5:]


@pytest.mark.parametrize("estimates", [ESTIMATES, {}, {("left", 125): at(-28)}])
@pytest.mark.parametrize(("width", "height"), [(4, 5), (20, 6), (36, 10), (200, 60)])
def test_the_terminal_chart_fits_any_space(estimates, width, height):
    drawn = lines(estimates, width, height)
    assert len(drawn) == height
    assert max(map(len, drawn)) <= width
