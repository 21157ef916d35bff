"""Bayesian learning and recognition of 3D objects from intensity images."""
