"""Training runs in bfloat16 where the hardware has it. Final predictions are float32 everywhere."""

import os

import torch


def has_bfloat16(device: torch.device) -> bool:
    if os.environ.get("TUNERY_FLOAT32"):
        return False
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def reduced_precision(device: torch.device, enabled: bool = True) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled and has_bfloat16(device))
