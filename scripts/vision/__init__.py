"""Records what Paddle and OpenCV answer to pictures, for the tests of package vision."""
