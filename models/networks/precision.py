"""The choice between fp32 and bf16 products in training."""

import torch


def training_dtype() -> torch.dtype:
    """bf16 where the CPU multiplies it natively. Elsewhere it is emulated, and slower than fp32."""
    # Older releases of torch have only this private probe.
    native = torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
