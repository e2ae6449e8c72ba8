"""The engine as a function: a request in, its reply out."""

from importlib import import_module

from threshlab_engine.advice import advise
from threshlab_engine.pooling import pool_blocks
from threshlab_engine.run import Run
from threshlab_protocol.errors import InvalidError
from threshlab_protocol.messages import Message
from threshlab_protocol.messages.audiogram import AudiogramRequest
from threshlab_protocol.messages.engine import Advice, AdviceRequest, PoolRequest, StepRequest
from threshlab_protocol.messages.fit import FitRequest
from threshlab_protocol.messages.procedure_defaults import grid_size

ACCEPTS = (StepRequest, AdviceRequest, PoolRequest, AudiogramRequest, FitRequest)

_QUICK_HYPOTHESES = 400
_QUICK_TRIALS = 300
_QUICK_CELLS = 25_000  # Hypotheses times trials.


def answer(request: Message) -> Message:
    """The same request always gets the same reply, or the same `ThreshlabError`."""
    match request:
        case StepRequest():
            return Run(request.procedure, request.history).step(detail=request.detail)
        case AdviceRequest():
            return Advice(messages=advise(request.procedure))
        case PoolRequest():
            return pool_blocks(request)
        case AudiogramRequest():
            from threshlab_engine import audiogram

            return audiogram.answer(request)
        case FitRequest():
            from threshlab_engine import fitting

            return fitting.answer(request)
    raise InvalidError(f"an engine does not answer a {type(request).__name__}")


def is_quick(request: Message) -> bool:
    """Whether answering takes no more than a few milliseconds, so that others can wait for it."""
    match request:
        case StepRequest(procedure=procedure, history=history):
            size = len(procedure.midpoints or ()) or procedure.hypotheses or 0
            size = max(size, grid_size(procedure))
            return size <= _QUICK_HYPOTHESES and size * len(history) <= _QUICK_CELLS
        case PoolRequest(blocks=blocks):
            trials = sum(len(block.history) for block in blocks)
            return len(blocks) <= 10 and trials <= _QUICK_TRIALS and all(map(is_quick, blocks))
        case AudiogramRequest():
            return len(request.history) <= _QUICK_TRIALS
    return isinstance(request, AdviceRequest)


def warm_up() -> None:
    """Import now what a first request would, so that a lab's booths do not wait for it later."""
    for module in ("scipy.special", "threshlab_engine.audiogram", "threshlab_engine.fitting"):
        import_module(module)
