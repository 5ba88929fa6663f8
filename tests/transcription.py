"""Patient2Vec as the paper prints it: the reference for the tests, and the yardstick for speed."""

import torch
from torch import nn


class PaddedPatient2Vec(nn.Module):
    """Equations 13 to 21 as the paper prints them, in fp32, on windows padded with zero vectors."""

    def __init__(self, dimensions, hidden, hops, static):
        super().__init__()
        self.convolution = nn.Conv1d(dimensions, 1, kernel_size=1)
        self.gru = nn.GRU(dimensions, hidden, bidirectional=True, batch_first=True)
        self.w_beta = nn.Parameter(torch.randn(hops, 2 * hidden))
        self.b_beta = nn.Parameter(torch.randn(()))
        self.linear = nn.Linear(2 * hidden * hops + static, 2)

    def forward(self, v, a, y, penalty):
        n, windows, width, dimensions = v.shape
        alpha = torch.tanh(self.convolution(v.reshape(-1, width, dimensions).mT))  # 13, 14
        x = (alpha.reshape(n, windows, width, 1) * v).sum(dim=2)  # 15
        h, _ = self.gru(x)  # 16
        gamma = self.w_beta @ h.mT + self.b_beta  # 17
        beta = torch.softmax(gamma, dim=2)  # 18
        c = torch.cat([(beta @ h).flatten(1), a], dim=1)  # 19
        y_hat = torch.softmax(self.linear(c), dim=1)[:, 1]  # 20
        cross_entropy = -(y * torch.log(y_hat) + (1 - y) * torch.log(1 - y_hat)).mean()
        frobenius = torch.linalg.matrix_norm(beta @ beta.mT - torch.eye(len(self.w_beta)))
        return y_hat, c, cross_entropy + penalty * (frobenius**2).mean()  # 21
