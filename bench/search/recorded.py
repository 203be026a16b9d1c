"""The peers' figures, as bench/peers/searchers.py and replay.py measured them: Optuna 4.8 and Ax 0.5."""

# Typical regret of the best peer on each function.
FUNCTIONS = {
    "branin": ("Optuna GP", 0.00111),
    "hartmann6": ("Optuna GP", 0.00419),
    "rosenbrock4": ("Ax", 51.8),
    "ackley10": ("Optuna GP", 8.3),
    "mixed5": ("Optuna GP", 0.0591),
    "goldstein2": ("Optuna TPE", 4.54),
    "levy6": ("Optuna GP", 0.924),
    "styblinski4": ("Optuna GP", 13.7),
    "rastrigin5": ("Optuna TPE", 25.1),
    "tilted8": ("Optuna TPE", 7.23),
    "camel2of12": ("Optuna TPE", 0.0587),
    "cliff5": ("Optuna GP", 0.0253),
}

# Mean regret of the best peer in each kind, over the four tables that docs/search-benchmarks.md lists for it.
TRADEOFFS = {"front": ("Optuna GP", 0.196), "limit": ("Optuna TPE", 0.213), "noise": ("Optuna GP", 0.113)}

# Regret by iterations spent: the geometric mean over the six tasks that docs/search-benchmarks.md lists.
CURVES: dict[str, list[tuple[float, float]]] = {
    "Optuna TPE, ASHA": [(250, 0.449), (500, 0.269), (1000, 0.137)],
    "Optuna GP, ASHA": [(250, 0.486), (500, 0.270), (1000, 0.153)],
}
