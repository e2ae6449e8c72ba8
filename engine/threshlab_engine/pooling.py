"""One threshold from several blocks of one subject and condition."""

from statistics import stdev

from threshlab_engine.run import Run, curve_of
from threshlab_protocol.messages.engine import Pooled, PoolRequest
from threshlab_protocol.messages.procedure import Procedure


def pool_blocks(request: PoolRequest) -> Pooled:
    runs = [Run(block.procedure, block.history) for block in request.blocks]
    first = runs[0].procedure
    trials = [trial for run in runs for trial in run.trials]
    procedure = Procedure(
        low=min(run.procedure.low for run in runs),
        high=max(run.procedure.high for run in runs),
        task=first.task,
        scale=first.scale,
        slope=first.slope,
        p_target=first.p_target,
        trials=max(1, len(trials)),
    ).resolved()
    estimate = Run(procedure, trials).estimate()
    found = [first.to_axis(t) for run in runs if (t := run.threshold()) is not None]
    return Pooled(
        estimate=estimate,
        spread=stdev(found) if len(found) > 1 else None,
        d_prime=None,
        curve=curve_of(procedure, estimate),
    )
