"""Errors that a user can act on. Their messages name the cause and are shown without a traceback."""


class Bayes3dError(Exception):
    """Base of every error that bad input or a bad scan causes."""


class InputError(Bayes3dError, ValueError):
    """An image, camera, pose, file or option is unusable."""


class LearningError(Bayes3dError):
    """The views cannot give a sound model."""


class NotLocatedError(LearningError):
    """A new scan cannot be placed against the object's old model, so the old frame cannot be kept."""
