"""The processes that share a training run: one, or as many as `torchrun` started."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TypeVar

import torch
import torch.distributed

from edgeadapt.compute.torch_backend import TorchBackend, TorchCpuBackend

T = TypeVar("T")
_PEER_TIMEOUT = timedelta(minutes=30)


@dataclass(frozen=True)
class Processes:
    rank: int = 0
    count: int = 1
    backend: TorchBackend = field(default_factory=TorchCpuBackend)

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share_of(self, tasks: int) -> range:
        return range(self.rank, tasks, self.count)

    def add_up(self, tensors: Sequence[torch.Tensor]) -> None:
        """Replace each tensor by its sum over the processes, in one exchange."""
        if self.count > 1:
            flat = torch.cat([tensor.reshape(-1) for tensor in tensors])
            torch.distributed.all_reduce(flat)
            parts = torch.split(flat, [tensor.numel() for tensor in tensors])
            for tensor, part in zip(tensors, parts, strict=True):
                tensor.copy_(part.reshape(tensor.shape))

    def gather(self, value: T) -> list[T]:
        """Every process's value, in order of rank."""
        values = [value] * self.count
        if self.count > 1:
            torch.distributed.all_gather_object(values, value)
        return values


@contextmanager
def joined_processes() -> Iterator[Processes]:
    """Take a GPU if there is one, and meet the other processes if `torchrun` started this one."""
    # NumPy does the heavy work on a processor, and two pools of threads would fight over it.
    torch.set_num_threads(1)
    backend: TorchBackend = TorchCpuBackend()
    if torch.cuda.is_available():
        index = int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count()
        backend = TorchBackend(torch.device("cuda", index))
    if not torch.distributed.is_torchelastic_launched():
        yield Processes(backend=backend)
        return
    # Gloo lets processes share a GPU, or have none, and the gradients are only a few megabytes.
    torch.distributed.init_process_group("gloo", timeout=_PEER_TIMEOUT)
    try:
        yield Processes(torch.distributed.get_rank(), torch.distributed.get_world_size(), backend)
    finally:
        torch.distributed.destroy_process_group()
