"""What the review, scribble and report pages share: style, plotting and templates."""
