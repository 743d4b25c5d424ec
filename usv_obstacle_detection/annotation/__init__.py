"""Users' strokes, and the page to draw them on."""
