"""To and from ROS messages, without ROS."""
