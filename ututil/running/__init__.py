"""Running cases: the parent plans and schedules, and worker processes execute users' code.

Parent side, free of NumPy: `plan`, `schedule`, `pool`, `spawner`. Worker side: `worker`, `tasks`, `execute`.
"""
