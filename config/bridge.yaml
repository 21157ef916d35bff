# The topics that cross between Gazebo and ROS 2, for ros_gz_bridge's parameter_bridge.
- topic_name: /clock
  ros_type_name: rosgraph_msgs/msg/Clock
  gz_type_name: gz.msgs.Clock
  direction: GZ_TO_ROS

- ros_topic_name: /camera/image_raw
  gz_topic_name: /camera/image
  ros_type_name: sensor_msgs/msg/Image
  gz_type_name: gz.msgs.Image
  direction: GZ_TO_ROS

- topic_name: /camera/camera_info
  ros_type_name: sensor_msgs/msg/CameraInfo
  gz_type_name: gz.msgs.CameraInfo
  direction: GZ_TO_ROS

# The poses of the arm's links, as simulated.
- ros_topic_name: /tf
  gz_topic_name: /model/arm/pose
  ros_type_name: tf2_msgs/msg/TFMessage
  gz_type_name: gz.msgs.Pose_V
  direction: GZ_TO_ROS

- topic_name: /joint_states
  ros_type_name: sensor_msgs/msg/JointState
  gz_type_name: gz.msgs.Model
  direction: GZ_TO_ROS

- topic_name: /joint_trajectory
  ros_type_name: trajectory_msgs/msg/JointTrajectory
  gz_type_name: gz.msgs.JointTrajectory
  direction: ROS_TO_GZ

# The driver asks for an image while the arm stands still. Only a camera launched with stills:=true listens.
- topic_name: /camera/trigger
  ros_type_name: std_msgs/msg/Bool
  gz_type_name: gz.msgs.Boolean
  direction: ROS_TO_GZ
