"""Times a training step here and in PyTorch's CPU build, at equal threads, and prints the ratios."""

import argparse
import statistics
import subprocess
import time
from typing import NamedTuple

import torch


class Case(NamedTuple):
    """Two hidden ReLU layers under a softmax. `regularized` adds batch normalisation and dropout of 0.4."""

    inputs: int
    width: int
    classes: int
    batch: int
    regularized: bool


class Seconds(NamedTuple):
    wall: float
    cpu: float


CASES = [
    Case(inputs=20, width=64, classes=10, batch=128, regularized=False),
    Case(inputs=20, width=64, classes=10, batch=128, regularized=True),
    Case(inputs=100, width=2000, classes=500, batch=2000, regularized=True),
]


def time_ours(program: str, case: Case, threads: int) -> Seconds:
    arguments = [str(int(number)) for number in (*case, threads)]
    return Seconds(*map(float, subprocess.check_output([program, *arguments], text=True).split()))


def build_network(case: Case) -> torch.nn.Module:
    layers: list[torch.nn.Module] = []
    for inputs in (case.inputs, case.width):
        layers.append(torch.nn.Linear(inputs, case.width))
        if case.regularized:
            layers += [torch.nn.BatchNorm1d(case.width), torch.nn.ReLU(inplace=True), torch.nn.Dropout(0.4)]
        else:
            layers.append(torch.nn.ReLU(inplace=True))
    return torch.nn.Sequential(*layers, torch.nn.Linear(case.width, case.classes))


def time_pytorch(case: Case, threads: int) -> Seconds:
    """Eager mode with fused Adam and flushed denormals; the batch is ready made."""
    torch.set_num_threads(threads)
    torch.manual_seed(1)
    network = build_network(case)
    adam = torch.optim.Adam(network.parameters(), lr=1e-3, weight_decay=1e-4, fused=True)
    inputs = torch.randn(case.batch, case.inputs)
    labels = torch.randint(case.classes, (case.batch,))

    def step() -> Seconds:
        cpu, wall = time.process_time(), time.perf_counter()
        adam.zero_grad()
        torch.nn.functional.cross_entropy(network(inputs), labels).backward()
        adam.step()
        return Seconds(time.perf_counter() - wall, time.process_time() - cpu)

    step()
    steps: list[Seconds] = []
    end = time.perf_counter() + 1
    while len(steps) < 3 or time.perf_counter() < end:
        steps.append(step())
    return Seconds(*map(statistics.median, zip(*steps)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built bench_training_step")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    options = parser.parse_args()
    torch.set_flush_denormal(True)
    print(f"PyTorch {torch.__version__}, {'with' if torch.backends.mkl.is_available() else 'without'} MKL\n")
    print("| Layers | Batch | Batch norm, dropout | Threads | Ours, ms | PyTorch, ms | Speed-up | By CPU time |")
    print("|---|---|---|---|---|---|---|---|")
    for threads in options.threads:
        for case in CASES:
            ours, peer = time_ours(options.program, case, threads), time_pytorch(case, threads)
            print(
                f"| {case.inputs}-{case.width}-{case.width}-{case.classes} | {case.batch} "
                f"| {'yes' if case.regularized else 'no'} | {threads} | {ours.wall * 1e3:.4g} | {peer.wall * 1e3:.4g} "
                f"| {peer.wall / ours.wall:.2f}x | {peer.cpu / ours.cpu:.2f}x |",
                flush=True,
            )


if __name__ == "__main__":
    main()
