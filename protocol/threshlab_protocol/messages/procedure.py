"""The settings of an adaptive procedure: the same keys in Python, TOML, the wire and the store."""

from typing import Literal

from threshlab_protocol.messages import Record

Task = Literal["yes-no", "2afc", "3afc", "4afc", "5afc", "6afc", "7afc", "8afc", "9afc"]
Scale = Literal["linear", "log"]
Function = Literal["logistic", "weibull", "gaussian"]
Method = Literal["bayes", "green", "quest", "best-pest", "pest", "staircase", "limits", "constant"]


class Procedure(Record, frozen=True, kw_only=True):
    low: float
    high: float
    method: Method = "bayes"
    task: Task = "3afc"
    scale: Scale = "linear"
    function: Function = "logistic"
    slope: float | None = None
    lapse: float = 0.0
    p_target: float | None = None
    start: float | None = None
    trials: int = 30
    catch_rate: float | None = None
    catch: Literal["silent", "lowest"] = "silent"
    repeat_first: bool = False
    hypotheses: int = 100
    midpoints: tuple[float, ...] | None = None
    seed: int = 0

    @property
    def intervals(self) -> int:
        return 1 if self.task == "yes-no" else int(self.task[0])
