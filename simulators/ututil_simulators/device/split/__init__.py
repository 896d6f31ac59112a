"""One large launch on several processes, each with a share of its blocks."""
