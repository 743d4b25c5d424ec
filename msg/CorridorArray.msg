# Where the boat may go. No corridors means no known way, whatever the status.

uint8 STATUS_UNKNOWN=0     # blind, or a source is silent
uint8 STATUS_IMAGE_ONLY=1  # columns, and bearings if the camera is calibrated; no metres
uint8 STATUS_METRIC=2

std_msgs/Header header  # the image's stamp; the present time when the camera is silent
uint8 status
string reason           # why the status is no better, or why there is no corridor
string[] sources        # sea_edge, obstacles, detections, and one of imu, horizon, shore, mounting
float32[] source_ages   # seconds before the image, for each source
Corridor[] corridors    # port to starboard; two adjoin where one is clear for farther
