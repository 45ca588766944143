"""Runs the real loop with an oracle that answers from a labelled set, and reports on it."""

from yesbox.simulation.oracle import SimulatedOracle
from yesbox.simulation.report import Report
from yesbox.simulation.run import Simulation
from yesbox.simulation.settings import SimulationSettings
from yesbox.simulation.truth import Truth, split_dataset

__all__ = [
    "Report",
    "SimulatedOracle",
    "Simulation",
    "SimulationSettings",
    "Truth",
    "split_dataset",
]
