"""How far a Bayesian posterior moves when its prior, model and data move."""

__version__ = "1.0.0"
