"""How far a Bayesian posterior moves when its prior, model and data move."""

from cumrob import datasets
from cumrob.conjugate.conflict import ConflictCheck, check_conflict
from cumrob.conjugate.models import Gamma, GeneralizedGamma, PowerGamma, ScaleModel, Weibull
from cumrob.conjugate.priors import ConjugatePrior
from cumrob.data import Censored
from cumrob.general.points import WeightedPoints
from cumrob.general.wrappers import Model, Prior
from cumrob.prohorov.distance import ProhorovCertificate, prohorov_certificate, prohorov_distance
from cumrob.result import Robustness
from cumrob.robustness import cumulative_robustness
from cumrob.sensitivity import Sensitivity
from cumrob.steps import Direction, Perturbation, QuantityStep
from cumrob.worst_case import Shares

__version__ = "2.0.0"

__all__ = [
    "Censored",
    "ConflictCheck",
    "ConjugatePrior",
    "Direction",
    "Gamma",
    "GeneralizedGamma",
    "Model",
    "Perturbation",
    "PowerGamma",
    "Prior",
    "ProhorovCertificate",
    "QuantityStep",
    "Robustness",
    "ScaleModel",
    "Sensitivity",
    "Shares",
    "Weibull",
    "WeightedPoints",
    "check_conflict",
    "cumulative_robustness",
    "datasets",
    "prohorov_certificate",
    "prohorov_distance",
]
