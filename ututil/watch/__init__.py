"""The daemon that ingests and judges dumps as they land, and reruns cases on save."""
