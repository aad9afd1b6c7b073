"""SelfReplay's published SimCLR job in plain PyTorch: the yardstick for benchmarks and tests."""

import copy

import torch
from torch import nn
from torch.nn import functional

TEMPERATURE = 0.1


def encoder(layers=((32, 24, 1), (64, 16, 1), (96, 8, 1)), channels=3, dropout=0.1) -> nn.Module:
    """Each layer is (width, taps, stride)."""
    modules = []
    for width, taps, stride in layers:
        modules += [nn.Conv1d(channels, width, taps, stride), nn.ReLU(), nn.Dropout(dropout)]
        channels = width
    return nn.Sequential(*modules, nn.AdaptiveMaxPool1d(1), nn.Flatten())


def network() -> nn.Sequential:
    projection = nn.Sequential(
        nn.Linear(96, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 50)
    )
    return nn.Sequential(encoder(), projection)


def contrastive_loss(projections: torch.Tensor, queue: torch.Tensor | None) -> torch.Tensor:
    first, second = functional.normalize(projections).chunk(2)
    itself = torch.eye(len(first), dtype=torch.bool)
    scores = [first @ second.T]
    scores += [(view @ view.T).masked_fill(itself, -torch.inf) for view in (first, second)]
    if queue is not None:
        scores.append(first @ functional.normalize(queue).T)
    return functional.cross_entropy(torch.cat(scores, 1) / TEMPERATURE, torch.arange(len(first)))


def replayed(model: nn.Module, views, queue, steps=10, learning_rate=0.001) -> nn.Module:
    model = copy.deepcopy(model)
    optimiser = torch.optim.SGD(model.parameters(), learning_rate)
    for _ in range(steps):
        optimiser.zero_grad()
        contrastive_loss(model(views), queue).backward()
        optimiser.step()
    return model


def calibrate(model: nn.Sequential, views, queue, windows, labels) -> nn.Module:
    """ReplaySSL, then 20 epochs of a linear head, in batches of 4 through the frozen encoder."""
    frozen = replayed(model.eval(), views, queue)[0].requires_grad_(False)
    head = nn.Linear(96, int(labels.max()) + 1)
    optimiser = torch.optim.Adam(head.parameters(), 0.005)
    for _ in range(20):
        for batch in torch.randperm(len(windows))[: len(windows) // 4 * 4].split(4):
            optimiser.zero_grad()
            functional.cross_entropy(head(frozen(windows[batch])), labels[batch]).backward()
            optimiser.step()
    return head


def meta_gradients(model: nn.Module, tasks, queue, steps=10, learning_rate=0.001):
    """First-order MetaSSL, one (support, query) task at a time: the network's and the queue's."""
    totals = [torch.zeros_like(each) for each in (*model.parameters(), queue)]
    for support, query in tasks:
        adapted = replayed(model, support, queue, steps, learning_rate)
        loss = contrastive_loss(adapted(query), None)
        gradients = torch.autograd.grad(loss, list(adapted.parameters()))
        with torch.no_grad():
            projections = adapted(query)
        rivals = queue.detach().requires_grad_()
        gradients += torch.autograd.grad(-contrastive_loss(projections, rivals), [rivals])
        for total, gradient in zip(totals, gradients, strict=True):
            total += gradient / len(tasks)
    return totals
