"""An estimate of a launch's time on the chip, worked out from its stored trace."""
