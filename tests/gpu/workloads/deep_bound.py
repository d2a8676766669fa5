"""Opens the runtime and cuBLAS as Julia opens every library. The arguments are their paths."""

import ctypes
import os
import sys

from cases import case, run_cases

runtime, cublas = (ctypes.CDLL(path, os.RTLD_DEEPBIND) for path in sys.argv[1:])
COUNT = 1024
SIZE = ctypes.c_size_t(4 * COUNT)
TO_DEVICE, TO_HOST = 1, 2
host = (ctypes.c_float * COUNT)(*[1.0] * COUNT)
values, handle = ctypes.c_void_p(), ctypes.c_void_p()


def call(function, *arguments):
    if status := function(*arguments):
        raise RuntimeError(f"{function.__name__} gave {status}")


@case()
def start():
    call(runtime.cudaMalloc, ctypes.byref(values), SIZE)
    call(cublas.cublasCreate_v2, ctypes.byref(handle))


@case()
def work():
    call(runtime.cudaMemset, values, 0, SIZE)
    call(runtime.cudaMemcpy, values, host, SIZE, TO_DEVICE)
    for _ in range(3):
        call(cublas.cublasSscal_v2, handle, COUNT, ctypes.byref(ctypes.c_float(2)), values, 1)
    call(runtime.cudaMemcpy, host, values, SIZE, TO_HOST)
    assert host[0] == 8, host[0]


run_cases(lambda: call(runtime.cudaDeviceSynchronize))
