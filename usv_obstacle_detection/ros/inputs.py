"""A subscription that fits itself to whoever publishes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks

from usv_obstacle_detection.ros.conversion import message_class


class _Match(NamedTuple):
    topic: str
    type: str
    reliable: bool = True
    latched: bool = False


class Input:
    """Reliable where the publishers are, as large messages need, and best effort where not.

    `sources` are (suffix, type) pairs, tried in order: the topic's name plus the suffix.
    """

    def __init__(
        self,
        node: Node,
        name: str,
        sources: list[tuple[str, str]],
        callback: Callable[[Any], None],
        depth: int = 1,
        latches: bool = False,
    ) -> None:
        self._node, self._callback, self._depth, self._latches = node, callback, depth, latches
        self._given, self._name = name, node.resolve_topic_name(name)
        self._sources = [(self._name + suffix, kind) for suffix, kind in sources]
        self._subscription: Any = None
        self.match = _Match(*self._sources[0])
        self.absence = ""  # why nothing can come
        self.publishers = 0
        self.refresh()

    def refresh(self) -> None:
        match, others = None, set()
        for topic, kind in self._sources:
            publishers = self._node.get_publishers_info_by_topic(topic)
            others |= {publisher.topic_type for publisher in publishers}
            if profiles := [p.qos_profile for p in publishers if p.topic_type == kind]:
                reliable = all(q.reliability == ReliabilityPolicy.RELIABLE for q in profiles)
                latched = all(q.durability == DurabilityPolicy.TRANSIENT_LOCAL for q in profiles)
                match = _Match(topic, kind, reliable, latched and self._latches)
                self.publishers = len(profiles)
                break
        absence = (
            f"{self._name} carries {', '.join(others)}"
            if others
            else f"nobody publishes {self._name}"
        )
        self.absence = "" if match else absence
        if self._subscription is None or (match and match != self.match):
            self.close()
            self.match = match = match or self.match
            qos = QoSProfile(
                depth=self._depth,
                reliability=ReliabilityPolicy.RELIABLE
                if match.reliable
                else ReliabilityPolicy.BEST_EFFORT,
                durability=DurabilityPolicy.TRANSIENT_LOCAL
                if match.latched
                else DurabilityPolicy.VOLATILE,
            )
            quiet = SubscriptionEventCallbacks(
                use_default_callbacks=False
            )  # a mismatch is mended here
            # A resolved name would be remapped once more.
            topic = self._given if match.topic == self._name else match.topic
            self._subscription = self._node.create_subscription(
                message_class(match.type), topic, self._callback, qos, event_callbacks=quiet
            )

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None
