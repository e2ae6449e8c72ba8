"""The kinds of block, by the name that the store knows them by."""

from threshlab_console.session.adaptive_block import AdaptiveBlock
from threshlab_console.session.audiogram_block import AudiogramBlock
from threshlab_console.session.blocks import Block
from threshlab_console.session.fixed_block import FixedBlock

KINDS: dict[str, type[Block]] = {
    "adaptive": AdaptiveBlock,
    "audiogram": AudiogramBlock,
    "fixed": FixedBlock,
}


def kind_for(experiment: str) -> type[Block]:
    return KINDS["audiogram" if experiment == "audiogram" else "adaptive"]
