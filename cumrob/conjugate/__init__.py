"""Scale models with conjugate priors, where everything has a closed form."""
