"""Following things over time, in the boat's frame."""
