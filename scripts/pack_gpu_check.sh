#!/usr/bin/env bash
# Packs BUILD/gpu-check.tar.gz, which needs only NVIDIA's driver, a POSIX shell with its tools, and
# a glibc as new as this machine's. Usage: scripts/pack_gpu_check.sh BUILD
set -euo pipefail
build=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."
pack=$build/gpu-check

nvcc=$(sed -n 's/^GS_NVCC:FILEPATH=//p' "$build/CMakeCache.txt")
cupti=$(sed -n 's/^GS_CUPTI_LIBRARY:INTERNAL=//p' "$build/CMakeCache.txt")
if [[ ! -x $nvcc || ! -e $cupti || ! -e $build/capture/libgpuscope-cupti.so ]]; then
    echo "The check needs nvcc and CUPTI. Install the CUDA toolkit; see docs/record/nvidia.md." >&2
    exit 1
fi

rm -rf "$pack"
mkdir -p "$pack"/{capture,lib,bin}
cp "$build/gpuscope" "$pack/"
cp "$build"/capture/*.so "$pack/capture/"
cp scripts/gpu_check.sh "$pack/check.sh"
cp -L "$cupti" "$pack/lib/"
helper=${cupti%/*}/libnvperf_host.so # which CUPTI opens to sample stalls
[[ ! -e $helper ]] || cp -L "$helper" "$pack/lib/"
cp examples/cuda_heat.cu "$pack/"
(cd "$pack" && "$nvcc" -O2 -g -lineinfo -arch="${CUDA_ARCH:-all-major}" cuda_heat.cu -o cuda_heat)

for disassembler in "$(command -v nvdisasm)" "${nvcc%/*}/nvdisasm" .tools/cuda-12.9/bin/nvdisasm; do
    if [[ -x $disassembler ]]; then
        cp -L "$disassembler" "$pack/bin/"
        break
    fi
done

# What gpuscope links and what it opens later, but not the parts of glibc, which must be the host's.
mapfile -t opened < <(PATH=$PATH:/sbin ldconfig -p |
    awk '$1 ~ /^lib(dw\.so\.1|unwind\.so\.8)$/ && /64/ { print $NF }')
{
    printf '%s\n' "${opened[@]}"
    ldd "$pack/gpuscope" "$pack/cuda_heat" "${opened[@]}" | awk '$2 == "=>" { print $3 }'
} | sort -u | grep -Ev '^$|/(libc|libm|libdl|librt|libpthread|libutil)\.so' |
    xargs -r -d '\n' cp -L -t "$pack/lib"

tar -C "$build" -czf "$build/gpu-check.tar.gz" gpu-check
echo "Copy $build/gpu-check.tar.gz to a machine with a GPU, and run there:"
echo "  tar xzf gpu-check.tar.gz && gpu-check/check.sh"
