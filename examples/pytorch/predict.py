"""Uses the tuned model in another program, which needs nothing of Ratchet:

    ratchet best ratchet-results/spirals --out best
    python3 predict.py best
"""

import json
import sys
from pathlib import Path

import torch
from model import make_network, spirals

folder = Path(sys.argv[1])
network = make_network(json.loads((folder / "config.json").read_text()))
network.load_state_dict(torch.load(folder / "model.pt"))
network.eval()

for name, seed in (("validation", 2), ("new", 3)):
    points, arms = spirals(600, seed)
    with torch.no_grad():
        accuracy = (network(points).argmax(1) == arms).float().mean().item()
    print(f"accuracy on {name} points: {accuracy:.4f}")
