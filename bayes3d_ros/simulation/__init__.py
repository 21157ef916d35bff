"""Generated objects, rendered scenes, and the simulated arm with its Gazebo world."""
