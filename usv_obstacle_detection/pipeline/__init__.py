"""What is done and sent for each frame, by the nodes and by `usv-detect run` alike."""
