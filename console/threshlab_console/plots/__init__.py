"""Draws fits and tracks. Matplotlib is imported only when a figure is made."""

from threshlab_console.plots.figures import (
    draw_fit,
    draw_surface,
    draw_track,
    new_figure,
    plain,
)

__all__ = ["draw_fit", "draw_surface", "draw_track", "new_figure", "plain"]
