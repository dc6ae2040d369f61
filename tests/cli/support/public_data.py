"""Real traces, which live in a folder beside the repository and may be absent."""

import pytest

from .runner import REPOSITORY

NSYS = REPOSITORY.parent / "shared" / "data" / "nsys"

H100 = "h100_2proc_nccl_before_2026.2"
T4 = "t4_cupy_nvtx_sampling_2025.3"
SAXPY = "a100_saxpy_mpi_rank0_2022.2"
NSYS_EXPORTS = [
    H100,
    T4,
    SAXPY,
    "h100_2proc_nccl_after_2026.2",
    "a100_cpu_sampling_only_2026.2",
    "rtx3090_many_syncs_osrt_files_2025.5",
    "rtx4060_unified_memory_2023.4",
    "rtx3090_gaussian_8k_kernels_2022.4",
    "gtx1060_windows_streams_nvtx_2022.1",
    "a100_cuda_callchains_2021",
]


def nsys_file(name):
    if not (NSYS / name).exists():
        pytest.skip(f"needs the public trace {NSYS / name}")
    return NSYS / name


def nsys_export(name):
    return nsys_file(name + ".sqlite")
