"""Running cases: the parent plans and schedules, and workers execute them."""
