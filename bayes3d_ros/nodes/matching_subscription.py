"""A subscription whose QoS follows the publisher's.

No fixed choice serves every camera: a reliable subscriber hears nothing from a best-effort publisher, a
best-effort one loses large images, and only a transient-local one gets a CameraInfo that was sent once.
"""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions

_OVERRIDABLE = (QoSPolicyKind.RELIABILITY, QoSPolicyKind.DURABILITY, QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH)


class MatchingSubscription:
    """Policies that the `qos_overrides` parameters leave at `system_default` follow the publishers."""

    def __init__(self, node: Node, kind: Any, topic: str, callback: Callable[[Any], None], latched: bool) -> None:
        """With `latched`, a message that was sent before the node started is wanted too."""
        self.topic, self.kind = node.resolve_topic_name(topic), kind
        self._node, self._name, self._callback, self._latched = node, topic, callback, latched
        self._asked = QoSProfile(
            depth=10, reliability=ReliabilityPolicy.SYSTEM_DEFAULT, durability=DurabilityPolicy.SYSTEM_DEFAULT
        )
        # Subscribing declares those parameters, and writes their values into the profile.
        options = QoSOverridingOptions(_OVERRIDABLE)
        self._subscription = node.create_subscription(
            kind, topic, callback, self._asked, qos_overriding_options=options
        )
        self._subscribe(self._profile_for([]))

    def follow_publishers(self) -> None:
        """Subscribe again if the publishers now need other policies."""
        offers = [each.qos_profile for each in self._node.get_publishers_info_by_topic(self.topic)]
        if offers and (profile := self._profile_for(offers)) != self._subscription.qos_profile:
            self._subscribe(profile)

    def _profile_for(self, offers: list[QoSProfile]) -> QoSProfile:
        reliability, durability = self._asked.reliability, self._asked.durability
        if reliability == ReliabilityPolicy.SYSTEM_DEFAULT:
            lossy = any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers)
            reliability = ReliabilityPolicy.BEST_EFFORT if lossy else ReliabilityPolicy.RELIABLE
        if durability == DurabilityPolicy.SYSTEM_DEFAULT:
            kept = self._latched and {offer.durability for offer in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}
            durability = DurabilityPolicy.TRANSIENT_LOCAL if kept else DurabilityPolicy.VOLATILE
        history, depth = self._asked.history, self._asked.depth
        return QoSProfile(history=history, depth=depth, reliability=reliability, durability=durability)

    def _subscribe(self, profile: QoSProfile) -> None:
        self._node.destroy_subscription(self._subscription)
        self._subscription = self._node.create_subscription(self.kind, self._name, self._callback, profile)
        # rclpy's warning that "no messages will be received" is true only of a policy that the user has forced.
        if self._asked.reliability == ReliabilityPolicy.SYSTEM_DEFAULT:
            for handler in self._subscription.event_handlers:  # type: ignore[attr-defined]
                handler.callback = lambda event: None

    def silence(self) -> str:
        """Why nothing arrives, as far as the graph tells."""
        if self._node.count_publishers(self.topic):
            return f"no {self.kind.__name__} arrives on {self.topic}, although it has a publisher"
        family = self.kind.__name__.removeprefix("Compressed")
        others = [
            name
            for name, kinds in self._node.get_topic_names_and_types()
            if kinds[0].endswith(family) and self._node.count_publishers(name) and not name.endswith("debug_image")
        ]
        return f"nothing publishes {self.topic}" + (f" (there is {', '.join(sorted(others))})" if others else "")
