"""A first pass over a bag, to find its camera's topics and its TF frames."""

from collections import Counter, defaultdict
from typing import Any

from bayes3d_ros.errors import InputError
from bayes3d_ros.sources.bag.storage import IMAGE_TYPES, INFO_TYPE, TF_TYPES, Bag
from bayes3d_ros.sources.bag.transform_tree import TransformTree, frame_name
from bayes3d_ros.sources.image_message import is_depth


class Survey:
    """The first message of each image and CameraInfo topic, and the first transform to each frame."""

    def __init__(self, bag: Bag) -> None:
        self.counts: Counter[str] = Counter()
        self.images: dict[str, Any] = {}
        self.infos: dict[str, Any] = {}
        self._transforms: dict[str, dict[str, Any]] = defaultdict(dict)
        for record, message in bag.messages(lambda _, kind: kind in (*IMAGE_TYPES, INFO_TYPE, *TF_TYPES)):
            self.counts[record.topic] += 1
            if record.message_type in TF_TYPES:
                for transform in message.transforms:
                    self._transforms[record.topic].setdefault(transform.child_frame_id, transform)
            else:
                (self.infos if record.message_type == INFO_TYPE else self.images).setdefault(record.topic, message)
        if not self.images:
            raise InputError(f"the bag has no Image or CompressedImage messages; its topics: {listing(bag.topics)}")

    def image_topic(self, chosen: str | None) -> str:
        """The chosen topic, or the only one that shows a camera's intensities."""
        if chosen:
            for name in (chosen.strip("/"), chosen.strip("/") + "/compressed"):
                if found := [topic for topic in self.images if topic.strip("/") == name]:
                    return found[0]
            raise InputError(f"the bag has no images on {chosen}; its image topics: {listing(self.images)}")
        usable = [topic for topic, image in self.images.items() if not is_depth(image)] or list(self.images)
        usable = [topic for topic in usable if not any(topic == f"{raw}/compressed" for raw in usable)]
        if len(usable) > 1:
            raise InputError(f"the bag has several image topics; choose one with --image-topic: {listing(usable)}")
        return usable[0]

    def info_topic(self, image_topic: str) -> str:
        """The CameraInfo beside the images, as image_transport names it, or else the only one in their frame."""
        namespace = image_topic.removesuffix("/compressed").rpartition("/")[0]
        frame = frame_name(self.images[image_topic].header.frame_id)
        for found in (
            [topic for topic in self.infos if topic.strip("/") == f"{namespace}/camera_info".strip("/")],
            [topic for topic, info in self.infos.items() if frame_name(info.header.frame_id) == frame],
            list(self.infos) if len(self.images) == 1 else [],
        ):
            if len(found) == 1:
                return found[0]
        raise InputError(
            f"the bag has no CameraInfo for {image_topic} (expected on {namespace}/camera_info; "
            f"found: {listing(self.infos)}); give a calibration file with --camera"
        )

    def tf_topics(self, image_topic: str) -> list[str]:
        """The TF topics in the camera's namespace or above it, so that other robots' trees stay out."""
        own = [topic for topic in self._transforms if image_topic.startswith(topic.rpartition("/")[0] + "/")]
        return own if not all(map(is_static, own)) else list(self._transforms)

    def tree(self, topics: list[str]) -> TransformTree:
        """A tree with every frame that the topics ever name."""
        tree = TransformTree()
        for topic in topics:
            for transform in self._transforms[topic].values():
                tree.add(transform, is_static(topic))
        return tree


def is_static(tf_topic: str) -> bool:
    """Whether a TF topic's transforms hold for all time."""
    return tf_topic.endswith("static")


def listing(names: Any, most: int = 30) -> str:
    """Names for a message."""
    names = sorted(names)
    return (", ".join(names[:most]) or "none") + (f" and {len(names) - most} more" if len(names) > most else "")
