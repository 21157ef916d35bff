"""Turning an image into features."""
