"""One graph convolutional network for skeletons, shaped by twenty choices."""
