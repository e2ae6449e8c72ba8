"""The methods, by the name that `method` takes."""

from threshlab_engine.procedures.base import Method
from threshlab_engine.procedures.bayes import Bayes
from threshlab_engine.procedures.constant import Constant
from threshlab_engine.procedures.likelihood import BestPest, Green, Quest
from threshlab_engine.procedures.limits import Limits
from threshlab_engine.procedures.pest import Pest
from threshlab_engine.procedures.staircase import Staircase

METHODS: dict[str, type[Method]] = {
    "bayes": Bayes,
    "green": Green,
    "quest": Quest,
    "best-pest": BestPest,
    "pest": Pest,
    "staircase": Staircase,
    "limits": Limits,
    "constant": Constant,
}
