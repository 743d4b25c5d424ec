"""The values of a label image."""

OBSTACLE = 0
WATER = 1
SKY = 2
NOT_WATER = 3  # in training masks only: obstacle or sky, the set does not say which
UNKNOWN = 4
OBSCURED = 5  # in training crops only: dirt, glare, fog or darkness hides what is there
