"""What decides the course of a simulation. A run resumes only under the same settings."""

from dataclasses import dataclass

from yesbox import to_wire
from yesbox.errors import InvalidInput
from yesbox.types import Start


@dataclass(frozen=True)
class SimulationSettings:
    seed: int = 0  # Of the project, the split and the oracle's errors.
    start: Start | str = Start.AUTO
    detector: str | None = None
    pretrained_model: str | None = None
    test_share: float = 0.0  # Images kept out of the project, to score the final model on.
    oracle_error: float = 0.0  # The chance that an answer to a crop is flipped.
    oracle_iou: float = 0.5  # The overlap from which the oracle says yes.
    precision: float | None = None  # At which an audit may accept boxes unseen.
    sweep: bool = False  # Then go through every image that is not complete.
    source: str | None = None  # A labelled synthetic set, for the virtual start.
    negatives: str | None = None  # Images that hold no object of any class.

    def __post_init__(self) -> None:
        to_wire.choice(Start, self.start)
        if not 0 <= self.seed < 2**63:
            raise InvalidInput(f"The seed must be from 0 to 2**63 - 1, not {self.seed}.")
        if not 0 <= self.test_share < 1:
            raise InvalidInput(f"The test share must be from 0 to below 1, not {self.test_share}.")
        if not 0 <= self.oracle_error <= 1:
            raise InvalidInput(f"The oracle's error must be from 0 to 1, not {self.oracle_error}.")
        if not 0 < self.oracle_iou <= 1:
            raise InvalidInput(f"The oracle's IoU must be above 0, up to 1, not {self.oracle_iou}.")
