"""Write colcon packages for the messages that no wheel provides, from their field lists, into a folder."""

import sys
from pathlib import Path

HEADER = "std_msgs/Header header"
PACKAGES = {
    "tf2_msgs": {"TFMessage": ["geometry_msgs/TransformStamped[] transforms"]},
    "vision_msgs": {
        "Detection3DArray": [HEADER, "Detection3D[] detections"],
        "Detection3D": [HEADER, "ObjectHypothesisWithPose[] results", "BoundingBox3D bbox", "string id"],
        "ObjectHypothesisWithPose": ["ObjectHypothesis hypothesis", "geometry_msgs/PoseWithCovariance pose"],
        "ObjectHypothesis": ["string class_id", "float64 score"],
        "BoundingBox3D": ["geometry_msgs/Pose center", "geometry_msgs/Vector3 size"],
        "VisionInfo": [HEADER, "string method", "string database_location", "int32 database_version"],
        "LabelInfo": [HEADER, "VisionClass[] class_map", "float32 threshold"],
        "VisionClass": ["uint16 class_id", "string class_name"],
    },
}
MANIFEST = """<package format="3">
  <name>{name}</name><version>0.0.0</version><description>For tests</description>
  <maintainer email="none@example.org">none</maintainer><license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""
BUILD = """cmake_minimum_required(VERSION 3.16)
project({name})
foreach(package ament_cmake rosidl_default_generators std_msgs geometry_msgs)
  find_package(${{package}} REQUIRED)
endforeach()
rosidl_generate_interfaces({name} {files} DEPENDENCIES std_msgs geometry_msgs)
ament_package()
"""

for name, messages in PACKAGES.items():
    package = Path(sys.argv[1], name)
    (package / "msg").mkdir(parents=True)
    for message, fields in messages.items():
        (package / "msg" / f"{message}.msg").write_text("\n".join(fields) + "\n")
    (package / "package.xml").write_text(MANIFEST.format(name=name))
    (package / "CMakeLists.txt").write_text(BUILD.format(name=name, files=" ".join(f"msg/{m}.msg" for m in messages)))
