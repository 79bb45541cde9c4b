"""An encoder's dearest operations, each in the form that the device runs fastest."""

import torch
from torch import Tensor
from torch.nn import functional as F

LONGEST_PLAIN_ATTENTION = 128  # it holds a number for each pair of tokens
HAS_AVX512 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    if _predicts_with_avx512(x) and not _is_cpu_bfloat16(x):
        # torch would give a float32 product to MKL, which runs at half oneDNN's speed on AMD's processors.
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return F.linear(x, weight, bias)


def attention(query: Tensor, key: Tensor, value: Tensor, real: Tensor, bias: Tensor | None = None) -> Tensor:
    """Of shape (sequences, heads, tokens, width). `real` says which keys count, and `bias` is added to the scores."""
    mask = real[:, None, None, :]
    if bias is not None:
        mask = torch.where(mask, bias, -torch.inf)
    if not _is_cpu_bfloat16(query):
        return F.scaled_dot_product_attention(query, key, value, mask)
    # The CPU's fused kernel is slow in bfloat16. In float32 it still takes twice as long as these plain products.
    if key.shape[2] <= LONGEST_PLAIN_ATTENTION:
        scores = torch.add(
            torch.where(mask, 0.0, -torch.inf) if bias is None else mask, query @ key.mT, alpha=key.shape[3] ** -0.5
        )
        return scores.softmax(dim=-1) @ value
    with torch.autocast("cpu", enabled=False):
        return F.scaled_dot_product_attention(query.float(), key.float(), value.float(), mask)


def dropout(x: Tensor, share: float) -> Tensor:
    if not x.is_cpu:
        return F.dropout(x, share)
    # The CPU draws one random number per element, slowly. A 64-bit draw holds eight independent bytes.
    draws = torch.empty(-(-x.numel() // 8), dtype=torch.int64).random_(-(2**63), None)
    dropped = round(share * 256)
    kept = draws.view(torch.uint8)[: x.numel()].view(x.shape) >= dropped
    return x * kept.view(torch.uint8).to(x.dtype).mul_(256 / (256 - dropped))


def with_filler(x: Tensor) -> Tensor:
    """One of eight lengths per doubling, where oneDNN runs: it compiles a kernel for each new shape that it meets."""
    if not (_is_cpu_bfloat16(x) or _predicts_with_avx512(x)):
        return x
    step = max(8, 2 ** (len(x).bit_length() - 4))
    return F.pad(x, (0, 0, 0, -len(x) % step))


def _is_cpu_bfloat16(x: Tensor) -> bool:
    return x.is_cpu and torch.is_autocast_enabled("cpu")


def _predicts_with_avx512(x: Tensor) -> bool:
    return x.is_cpu and HAS_AVX512 and not torch.is_grad_enabled()
