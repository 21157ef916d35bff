"""Images, cameras and poses from files, bags and ROS messages."""
