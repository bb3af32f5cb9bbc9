"""The Prohorov distance.

By Strassen's theorem it is the least r at which some coupling leaves at most r of the mass further
apart than r. Masses are held as integers, so that no sum of them is rounded.
"""
