"""What each document class stores, and which changes to that are safe."""
