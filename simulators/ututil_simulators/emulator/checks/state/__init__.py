"""What several checks keep about a launch: ordering, access histories and tainted bytes."""
