"""Trains on Fashion-MNIST with DistributedDataParallel. Ratchet starts this script once for each rank."""

# PyTorch lacks annotations for much of what this uses.
# mypy: disable-error-code="no-untyped-call, attr-defined"

import argparse
import gzip
import os
from pathlib import Path

import ratchet
import torch
import torch.distributed as dist
from torch import nn


def read_idx(path: Path, header: int) -> torch.Tensor:
    return torch.frombuffer(bytearray(gzip.decompress(path.read_bytes())), dtype=torch.uint8, offset=header)


def read_set(folder: Path, name: str, most: int, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    images = read_idx(folder / f"{name}-images-idx3-ubyte.gz", 16).view(-1, 28 * 28)[:most]
    labels = read_idx(folder / f"{name}-labels-idx1-ubyte.gz", 8)[:most]
    return images.to(device) / 255, labels.to(device).long()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument(
        "--backend", choices=["gloo", "nccl"], default="gloo", help="nccl: a GPU for each rank"
    )
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--images", type=int, default=60_000, help="how many to train on")
    parser.add_argument("--batch", type=int, default=128, help="summed over all ranks")
    parser.add_argument("--lr", type=float, default=1e-3)
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    device = torch.device("cpu")
    if arguments.backend == "nccl":
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if "RANK" in os.environ:
        dist.init_process_group(arguments.backend)
    else:
        dist.init_process_group(arguments.backend, store=dist.HashStore(), rank=0, world_size=1)
    rank, ranks = dist.get_rank(), dist.get_world_size()
    images, labels = read_set(arguments.data, "train", arguments.images, device)
    test_images, test_labels = read_set(arguments.data, "t10k", 10_000, device)

    seed = int(os.environ.get("RATCHET_SEED", 0))
    torch.manual_seed(seed)
    network = nn.Sequential(nn.Linear(28 * 28, 128), nn.ReLU(), nn.Linear(128, 10)).to(device)
    optimiser = torch.optim.Adam(network.parameters(), lr=arguments.lr)
    state = Path(os.environ.get("RATCHET_CHECKPOINT_DIR", "."), "state.pt")
    finished = 0
    if state.exists():
        saved = torch.load(state, map_location=device)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        finished = saved["epoch"]
        print(f"rank {rank} of {ranks} goes on after epoch {finished}")
    parallel = nn.parallel.DistributedDataParallel(network)

    for epoch in range(finished + 1, arguments.epochs + 1):
        # Every rank draws the same order, and takes its own part of each batch.
        order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(seed + epoch))
        for batch in order[: len(order) - len(order) % arguments.batch].split(arguments.batch):
            own = batch[rank::ranks]
            optimiser.zero_grad()
            nn.functional.cross_entropy(parallel(images[own]), labels[own]).backward()
            optimiser.step()

        with torch.no_grad():
            correct = (network(test_images[rank::ranks]).argmax(1) == test_labels[rank::ranks]).sum()
        dist.all_reduce(correct)
        if rank == 0:
            torch.save(
                {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "epoch": epoch}, state
            )
            ratchet.report({"accuracy": correct.item() / len(test_labels)})
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
