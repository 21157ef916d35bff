"""Pose proposals, refinement, the decision and tracking."""
