# One free way ahead. NaN means not known.

# Pixels of the image. In a metric corridor, those of its far end.
float32 left_column
float32 right_column
float32 clear_row

# Radians from the bow, levelled, positive to port (REP 103). In a metric corridor, every heading
# between the two keeps the boat's beam and margin clear.
float32 left_bearing
float32 right_bearing

float32 width        # metres, at the look-ahead distance, or at clear_range if that is less
float32 clear_range  # metres; errs to the near side. Short of look_ahead only where knowledge ends
float32 blind_range  # metres at which the water comes into view
