# The far end of the water in one image. Whatever lies between the edge and the near rows and is
# not water has a box in the `obstacles` message of the same stamp.

uint8 STATUS_BLIND=0  # the frame shows nothing to judge by: the arrays are empty, no `obstacles` is sent
uint8 STATUS_OK=1

uint8 END_HORIZON=0   # sky
uint8 END_SOLID=1     # shore, or something joined to it or to the horizon
uint8 END_BORDER=2    # the frame's border; the water may go on
uint8 END_UNKNOWN=3   # the own hull, dirt or glare, or no water in this column

std_msgs/Header header  # the image's
uint32 width
uint32 height
uint8 status
string reason           # why it is blind, or else has water in no column
bool upside_down        # the water lies above the edge in the image, not below

# One entry for each point, left to right, in pixels of the image.
float32[] x
float32[] y
uint8[] ends            # what ends the water here
float32[] near_y        # where the visible water begins: at the own hull, or the frame's border
float32[] sky_y         # where the sky ends, or NaN where none shows; may be left empty
