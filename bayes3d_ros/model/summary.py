"""What learning found out about a scan and its model."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class SelfCheck:
    """Recognition of views that were left out of the model. Figures are medians over those found."""

    views: int = 0
    found: int = 0
    translation_error: float = 0.0  # metres
    rotation_error: float = 0.0  # radians
    log_odds: float = 0.0  # that the object is there


@dataclass(frozen=True)
class LearningSummary:
    """Plain numbers and text, stored with the model."""

    objective: list[float] = field(default_factory=list)  # per feature, at each EM iteration
    coverage: float = 0.0  # share of all viewing directions that the model serves
    self_check: SelfCheck = field(default_factory=SelfCheck)
    # The given camera poses against the refined ones: root mean square per axis, in metres and radians.
    pose_translation_error: float = 0.0
    pose_rotation_error: float = 0.0
    # The part of that error common to all views: x, y, z and a rotation vector, in the camera's frame.
    hand_eye_offset: list[float] = field(default_factory=lambda: [0.0] * 6)
    advice: list[str] = field(default_factory=list)  # what to rescan or recalibrate
