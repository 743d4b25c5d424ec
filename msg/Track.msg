# One thing on the water, in the level frame and relative to the boat.

uint32 id
bool confirmed                  # seen in three frames or more, and believed
geometry_msgs/Point position    # metres; the best estimate, not the near bound
geometry_msgs/Vector3 velocity  # metres a second, our own turning left out; NaN if not known
float64[16] covariance          # of x, y, vx, vy, row by row
float32 width                   # metres
float32 time_to_collision       # seconds; +inf if it passes clear, NaN with no velocity
string class_id                 # buoy, boat, person, or obstacle for all else and in doubt
string colour                   # red, green, yellow, black, white, blue, or empty in doubt
uint32 map_id                   # in obstacle_map; 0 if it is not there, and then the next three are NaN
geometry_msgs/Vector3 ground_velocity  # over the ground, along the level frame's axes
float32 time_to_closest         # seconds to the closest approach; 0 if that is past
float32 closest_distance        # metres
float32 unseen                  # seconds since it was last seen
