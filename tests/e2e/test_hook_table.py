"""The shim's hooks against each cuda.h, so that a new function fails here until someone has hooked
it, put it behind a tripwire (calling it is then a doubt), or said why it is harmless."""

import re
from fnmatch import fnmatchcase

import pytest
from harness import COMPILER, ROOT, SHIM, missing, need

VERBS = re.compile(
    "Launch|Memcpy|Memset|Cpy|Synchronize|Alloc(?!ation)|Free|Create|Destroy|Release|Trim|[Rr]egister"
    "|Map(?!ped)|Unmap|Load|Unload|Instantiate|GraphExec|Capture"
)

TRIPWIRES = {"cuFabricCpyBatchAsync", "cuMemBatchDecompressAsync"}

# Names without "cu", and without their version and stream suffixes.
HARMLESS = {
    "it only asks": """StreamGet* StreamQuery StreamIsCapturing GraphExecGetId GraphExecGetFlags
        Graph*NodeGetParams ModuleGetLoadingMode FuncIsLoaded""",
    "it sets up a stream, an event or a capture": """StreamCreate StreamCreateWithPriority
        GreenCtxStreamCreate StreamDestroy StreamSetAttribute StreamCopyAttributes EventCreate
        EventDestroy StreamUpdateCaptureDependencies ThreadExchangeStreamCaptureMode""",
    "it orders work on the GPU, and the host goes on": """EventRecord EventRecordWithFlags
        StreamWaitEvent StreamWaitValue32 StreamWaitValue64 StreamWriteValue32 StreamWriteValue64
        StreamBatchMemOp SignalExternalSemaphoresAsync WaitExternalSemaphoresAsync""",
    "it runs on the host": "LaunchHostFunc StreamAddCallback",
    "the work of such a capture runs once, and counts when it is submitted": """
        StreamBeginCaptureToCig StreamEndCaptureToCig""",
    "memory of the stream-ordered allocator is not counted": """MemAllocAsync MemFreeAsync
        MemAllocFromPoolAsync MemPoolCreate MemPoolDestroy MemPoolTrimTo DeviceGraphMemTrim""",
    "managed memory that migrates is no copy": """MemPrefetchAsync MemPrefetchBatchAsync
        MemDiscardBatchAsync MemDiscardAndPrefetchBatchAsync StreamAttachMemAsync""",
    "it handles addresses, or memory that was taken elsewhere": """MemAddressFree MemMap
        MemMapArrayAsync MulticastCreate LogicalEndpointCreate LogicalEndpointDestroy
        LogicalEndpointIdRelease DestroyExternalMemory GraphicsMapResources GraphicsUnmapResources
        GraphicsUnregisterResource GraphicsResourceSetMapFlags TensorMap*""",
    "a graph is read when it is instantiated": """GraphCreate GraphDestroy GraphDestroyNode
        GraphAdd*Node GraphMemcpyNodeSetParams GraphMemsetNodeSetParams GraphUpload
        GraphConditionalHandleCreate""",
    "it changes a node that runs no counted work": """GraphExecHostNodeSetParams
        GraphExecEvent*NodeSetEvent GraphExecExternalSemaphores*NodeSetParams
        GraphExecBatchMemOpNodeSetParams""",
    "the load of the module is what counts": "FuncLoad LinkCreate LinkDestroy",
    "it makes or ends an object that holds none of the program's memory": """CtxCreate
        GreenCtxDestroy UserObjectCreate UserObjectRelease GraphReleaseUserObject TexRefCreate
        TexRefDestroy TexObjectCreate TexObjectDestroy SurfObjectCreate SurfObjectDestroy
        DestroyExternalSemaphore""",
    "it is about callbacks": """*egisterAsyncNotification Coredump*egister*Callback
        Logs*egisterCallback""",
}

# Prints the arguments that the shim would put a hook or a tripwire in front of.
WATCHED = """#include "cuda/entry_names.c"
    #include <stdio.h>
    #define AS_NAME(name, ...) "cu" #name,
    const char *const driver_names[DRIVER_FUNCTION_COUNT] = {DRIVER_HOOKS(AS_NAME)};
    int main(int count, char **names) {
        for (int i = 1; i < count; i++)
            if (entry_matters_to_counts(names[i])) puts(names[i]);
    }"""


def base(symbol):
    return symbol.split("_")[0]


def is_harmless(symbol):
    patterns = " ".join(HARMLESS.values()).split()
    return any(fnmatchcase(base(symbol), f"cu{pattern}") for pattern in patterns)


@pytest.fixture(params=["of this build", "12", "13", "13.5"])
def declared(request, command, include_flags):
    """The parameters of each function of one cuda.h, by symbol."""
    if request.param != "of this build":
        folder = ROOT / f".deps/cuda-{request.param}/include"
        if not folder.exists():
            missing(f"the headers of CUDA {request.param}")
        include_flags = [f"-I{folder}"]
    found = {}
    for flags in [], ["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"]:
        argv = [COMPILER, "-E", "-P", *include_flags, *flags, "-"]
        header = command(argv, input="#include <cuda.h>").stdout
        found |= re.findall(r"(?<!inline )\bCUresult\s+(cu[A-Z]\w*)\s*\(([^;{]*)\)\s*;", header)
    return found


def test_each_function_that_could_matter_is_accounted_for(declared, command, compile_c):
    listing = command([need("nm"), "--dynamic", "--defined-only", SHIM]).stdout
    hooks = set(re.findall(r" (cu[A-Z]\w*)$", listing, re.M))
    watched = set(command([compile_c("watched", WATCHED), *declared]).stdout.split())
    suspects = {
        symbol
        for symbol, parameters in declared.items()
        if VERBS.search(symbol) or re.search(r"\bCUstream\b", parameters)
    }

    assert {"cuLaunchKernelEx_ptsz", "cuMemcpyHtoD_v2_ptds", "cuMemFreeHost"} <= suspects & watched
    assert "cuMemBatchDecompressAsync" in watched - hooks
    assert {base(symbol) for symbol in watched - hooks} - TRIPWIRES == set()
    assert {symbol for symbol in suspects - watched if not is_harmless(symbol)} == set()
    assert {symbol for symbol in watched if is_harmless(symbol)} == set()
