"""From persons to the hidden boats under them."""
