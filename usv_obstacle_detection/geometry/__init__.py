"""From pixels to an Observation in the boat's frame: lens, attitude and ranging."""
