import pytest
import torch


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """These fits are too small to gain from threads, which on a busy machine spend their time waiting on each other."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)
