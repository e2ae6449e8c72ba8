"""One session's audiogram: its chart, its table and its averages."""

import base64
import io
from collections.abc import Sequence

from threshlab_console import plots
from threshlab_console.audiogram import collect, draw_audiogram, pure_tone_averages
from threshlab_console.reports import facts
from threshlab_console.store import BlockRow, SessionRow
from threshlab_protocol.messages.audiogram import EARS


class Audiogram:
    """A later block replaces an earlier one, and a masked threshold an unmasked one."""

    def __init__(self, session: SessionRow, blocks: Sequence[BlockRow]) -> None:
        self.session = session
        self.estimates, self.masked = collect(block for block in blocks if block.counts)
        self.counted = sum(block.counts for block in blocks)
        self.left_out = [(each, facts.status(each)) for each in blocks if not each.counts]
        self.frequencies = sorted({frequency for _, frequency in self.estimates})
        self.ears = [ear for ear in EARS if any(ear == place[0] for place in self.estimates)]
        self.averages = pure_tone_averages(self.estimates)

    @property
    def messages(self) -> list[str]:
        estimates = self.estimates.values()
        return list(dict.fromkeys(text for estimate in estimates for text in estimate.messages))

    def chart(self) -> str:
        """As the address of an image."""
        figure, (axes,) = plots.new_figure()
        # Fixed margins spare the layout engine's extra drawing, which takes as long again.
        figure.set_layout_engine(None)
        figure.set_size_inches(5.4, 4.4)
        figure.subplots_adjust(left=0.12, right=0.98, bottom=0.11, top=0.98)
        axes.spines[:].set_visible(True)
        draw_audiogram(axes, self.estimates, masked=self.masked)
        image = io.BytesIO()
        figure.savefig(image, format="svg", metadata=dict.fromkeys(("Creator", "Date")))
        return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
