"""Between 4x4 poses and geometry messages."""

from geometry_msgs.msg import Point, Pose, Quaternion, Transform, TransformStamped, Vector3
from rclpy.qos import DurabilityPolicy, QoSProfile
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header

from bayes3d_ros.geometry.pose import Array, make_pose

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def point_message(numbers: Array) -> Point:
    """A point (3,) as a message."""
    return Point(x=float(numbers[0]), y=float(numbers[1]), z=float(numbers[2]))


def vector_message(numbers: Array) -> Vector3:
    """A vector (3,) as a message."""
    return Vector3(x=float(numbers[0]), y=float(numbers[1]), z=float(numbers[2]))


def pose_message(pose: Array) -> Pose:
    """A pose (4, 4) as a message."""
    x, y, z, w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
    return Pose(position=point_message(pose[:3, 3]), orientation=Quaternion(x=x, y=y, z=z, w=w))


def transform_message(header: Header, child: str, parent_from_child: Array) -> TransformStamped:
    """The transform from the frame `child` to the header's frame."""
    rotation = pose_message(parent_from_child).orientation
    transform = Transform(translation=vector_message(parent_from_child[:3, 3]), rotation=rotation)
    return TransformStamped(header=header, child_frame_id=child, transform=transform)


def pose_matrix(message: Pose | Transform) -> Array:
    """The pose (4, 4) in either kind of message."""
    is_pose = isinstance(message, Pose)
    shift, turn = (message.position, message.orientation) if is_pose else (message.translation, message.rotation)
    return make_pose(Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix(), [shift.x, shift.y, shift.z])
