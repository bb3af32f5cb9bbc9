"""Plots of a result, and the colours that the book gives to its inputs."""

# Okabe and Ito's colour-blind-safe blue, vermilion and green.
PRIOR, MODEL, DATA = "#0072B2", "#D55E00", "#009E73"
POSTERIOR = "#222222"
