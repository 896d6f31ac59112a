"""Following one element of an output back to the inputs."""
