"""Pose recordings: trackers' file formats, skeleton layouts, and the windows that networks see."""
