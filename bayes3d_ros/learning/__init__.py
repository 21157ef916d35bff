"""Fitting the mixture to posed views."""
