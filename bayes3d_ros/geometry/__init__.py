"""Poses, cameras and posed views."""
