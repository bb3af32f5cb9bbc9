"""Any prior and model from ``scipy.stats``, by quadrature or from posterior draws."""
