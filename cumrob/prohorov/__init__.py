"""The Prohorov distance: the least r at which at most r of the mass must move further than r."""
