"""How far a Bayesian posterior moves when its prior, model and data move."""

from cumrob import datasets
from cumrob.conjugate.conflict import ConflictCheck, check_conflict
from cumrob.conjugate.models import Gamma, GeneralizedGamma, PowerGamma, ScaleModel, Weibull
from cumrob.conjugate.priors import ConjugatePrior
from cumrob.eigenproblem import Shares
from cumrob.general.inputs import Model, Prior
from cumrob.general.joint import WeightedPoints
from cumrob.prohorov.distance import ProhorovCertificate, prohorov_certificate, prohorov_distance
from cumrob.result import Direction, Perturbation, Robustness
from cumrob.robustness import cumulative_robustness

__version__ = "1.0.0"

__all__ = [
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
    "Robustness",
    "ScaleModel",
    "Shares",
    "Weibull",
    "WeightedPoints",
    "check_conflict",
    "cumulative_robustness",
    "datasets",
    "prohorov_certificate",
    "prohorov_distance",
]
