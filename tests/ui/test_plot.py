from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from threshlab_console.ui.widgets.lines import fitted, width_of
from threshlab_console.ui.widgets.plot import Axis, Plot

numbers = st.floats(-1e12, 1e12).map(lambda value: round(value, 9))


def text(plot):
    return ["".join(text for text, _ in line) for line in plot.lines()]


def test_marks_fall_beside_their_labels():
    plot = Plot(16, 6, Axis(0, 10), Axis(1, 100, log=True), x_labels=True, y_labels=True)
    for x, y in [(0, 100), (5, 10), (10, 1)]:
        plot.mark(x, y, "o", "")
    assert text(plot) == [
        "100┤o           ",
        "   │            ",
        " 10┤      o     ",
        "   │            ",
        "  1┤           o",
        "    0     5   10",
    ]


def test_a_line_runs_from_corner_to_corner():
    plot = Plot(2, 1, Axis(0, 1), Axis(0, 1), x_labels=False, y_labels=False)
    plot.line([(0, 0), (1, 1)], "")
    # Braille dots 7 and 6, then 2 and 4.
    assert text(plot) == ["\u2860\u280a"]


def test_shading_covers_the_interval_even_between_two_points():
    plot = Plot(11, 1, Axis(0, 10), Axis(0, 1), x_labels=False, y_labels=False)
    plot.under([(0, 1), (10, 1)], 3, 7)
    (line,) = plot.lines()
    assert [(len(text), "band" in ink) for text, ink in line] == [(3, 0), (5, 1), (3, 0)]


def test_ticks_are_round():
    assert Axis(-13, 52).ticks(5) == [0, 20, 40]
    assert Axis(0.8, 300, log=True).ticks(8) == [1, 2, 5, 10, 20, 50, 100, 200]
    assert Axis(1, 3, whole=True).ticks(20) == [1, 2, 3]


@given(
    st.lists(st.tuples(numbers, numbers), max_size=8),
    st.integers(1, 120),
    st.integers(2, 30),
    st.booleans(),
)
def test_any_data_fills_exactly_its_rows(points, width, height, log):
    x, y = (Axis.around((point[k] for point in points), log=log) for k in (0, 1))
    plot = Plot(width, height, x, y, x_labels=True, y_labels=True)
    plot.line(points, "")
    plot.band([(x, -abs(y), abs(y)) for x, y in points])
    *rows, _ = text(plot)
    assert len(rows) == height - 1
    assert len(set(map(cell_len, rows))) == 1


@given(st.lists(st.text("a 李\t\n\x1b[]\u202e"), max_size=4), st.integers(0, 30))
def test_a_fitted_line_is_harmless_and_exactly_as_wide_as_asked(texts, width):
    line = fitted([(each, "") for each in texts], width)
    assert width_of(line) == width
    assert all(text.isprintable() for text, _ in line)
