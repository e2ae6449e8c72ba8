"""What several experiments share."""

from typing import Annotated

from msgspec import Meta

from threshlab_console.stimuli.tones import MAX_HARMONICS

MLP = "Grassi & Soranzo (2009)"
KIDD = "After Kidd, Watson & Gygi (2007), in the form of Grassi & Soranzo (2009)"

Harmonics = Annotated[int, Meta(ge=1, le=MAX_HARMONICS, description="How many equal harmonics")]
