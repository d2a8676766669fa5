"""An end marker closes the visit that its own begin opened."""

import sys
import textwrap

import pytest
from harness import INCONCLUSIVE, PASS, ROOT, counts, missing

PRELUDE = """
import asyncio, contextlib, copy, os, threading
from gpuflight import region
from standin import launch as launch_one
def launch(count):
    for _ in range(count):
        launch_one()
"""


def visits(result):
    """Of each marked region: its visits, and their launches in all and at most."""
    marked = (region for region in result.json["regions"] if region["name"] != "(program)")
    return {r["name"]: (r["visits"], r["total"]["launches"], r["max"]["launches"]) for r in marked}


@pytest.fixture
def python(run):
    def run_code(code, flags=""):
        env = {"PYTHONPATH": f"{ROOT}/python:{ROOT}/tests/standin"}
        return run(["-c", PRELUDE + textwrap.dedent(code)], flags, program=sys.executable, env=env)

    return run_code


# Two visits of one shared region cross: 1 + 2 launches, and 2 + 4. Paired wrongly they are 7 and 2.
CROSSING = {"r": (2, 9, 6)}
PYTHON = {
    "a generator ends inside another region": (
        """
        @region("load")
        def load():
            launch(1)
            yield
        batches = load()
        next(batches)
        with region("step"):
            launch(2)
            next(batches, None)
            launch(4)
        """,
        {"load": (1, 3, 3), "step": (1, 6, 6)},
    ),
    "generators share a region": (
        """
        shared = region("r")
        def visit(count):
            with shared:
                launch(count)
                yield
        first, second = visit(1), visit(2)
        next(first), next(second), next(first, None), launch(4), next(second, None)
        """,
        CROSSING,
    ),
    "tasks share a region through exit stacks": (
        """
        shared = region("r")
        async def visit(before, after):
            with contextlib.ExitStack() as stack:
                stack.enter_context(shared)
                launch(before)
                await asyncio.sleep(0)
                launch(after)
        async def main():
            await asyncio.gather(visit(1, 0), visit(2, 4))
        asyncio.run(main())
        """,
        CROSSING,
    ),
    "tasks call one decorated function": (
        """
        @region("r")
        async def visit(before, after):
            launch(before)
            await asyncio.sleep(0)
            launch(after)
        async def main():
            await asyncio.gather(visit(1, 0), visit(2, 4))
        asyncio.run(main())
        """,
        CROSSING,
    ),
    "greenlets share a region": (
        """
        from greenlet import getcurrent, greenlet
        shared, main = region("r"), getcurrent()
        def visit(count):
            with shared:
                launch(count)
                main.switch()
        first, second = greenlet(visit), greenlet(visit)
        first.switch(1), second.switch(2), first.switch(), launch(4), second.switch()
        """,
        CROSSING,
    ),
    "a shared region inside itself": (
        """
        shared = region("r")
        with shared:
            with shared, copy.deepcopy(shared):
                launch(1)
            launch(2)
        launch(4)
        """,
        {"r": (3, 5, 3)},
    ),
    "a generator ends on another thread": (
        """
        def visit():
            with region("r"):
                yield launch(1)
        steps = visit()
        next(steps)
        thread = threading.Thread(target=list, args=[steps])
        thread.start(), thread.join(), launch(2)
        """,
        {"r": (1, 1, 1)},
    ),
    "a fork child leaves its parent's region": (
        """
        with region("parent"):
            launch(1)
            child = os.fork()
            if not child:
                region("child").__enter__()
        launch(2)
        os.wait() if child else os._exit(0)
        """,
        {"parent": (1, 1, 1), "child": (1, 2, 2)},
    ),
    "one object enters and another leaves": (
        """
        region("r").__enter__(), launch(1), region("r").__exit__(), launch(2)
        """,
        {"r": (1, 1, 1)},
    ),
}


@pytest.mark.parametrize("code, expected", PYTHON.values(), ids=PYTHON)
def test_python_regions(python, code, expected):
    result = python(code)
    assert (result.status, visits(result)) == (PASS, expected)


def test_scope_thread_keeps_to_the_thread_that_entered(python):
    code = """
        shared, both = region("r"), threading.Barrier(2)
        def visit(count):
            with shared:
                both.wait(), launch(count), both.wait()
        threads = [threading.Thread(target=visit, args=[count]) for count in (1, 2)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        """
    assert visits(python(code, "--scope thread")) == {"r": (2, 3, 2)}


def test_an_end_that_could_be_that_of_several_visits_is_a_doubt(python):
    code = """
        shared = region("r")
        def call(method):
            yield method()
        entries = [call(shared.__enter__), call(shared.__enter__)]
        [next(entry) for entry in entries], launch(1), shared.__exit__(), shared.__exit__()
        """
    result = python(code)
    assert (result.status, result.codes) == (INCONCLUSIVE, {"unpaired-marker"})


NVTX_FOR_PYTHON = """#include <nvtx3/nvToolsExt.h>
    void push(void) { nvtxRangePushA("r"); }
    void pop(void) { nvtxRangePop(); }"""
# As torch.cuda.nvtx.range, nvtx.annotate and an asynchronous wrapper are made.
NVTX_RANGES = """
import ctypes
nvtx = ctypes.CDLL("./libnvtx.so")
@contextlib.contextmanager
def by_generator():
    nvtx.push()
    yield
    nvtx.pop()
class by_class:
    def __enter__(self): nvtx.push()
    def __exit__(self, *details): nvtx.pop()
    async def __aenter__(self): nvtx.push()
    async def __aexit__(self, *details): nvtx.pop()
"""
TASKS = """
async def visit(before, after):
    BLOCK:
        launch(before)
        await asyncio.sleep(0)
        launch(after)
async def main():
    await asyncio.gather(visit(1, 0), visit(2, 4))
asyncio.run(main())
"""
TAKING_TURNS = {
    "tasks": TASKS,
    "generators": """
def visit():
    BLOCK:
        yield launch(1)
first = visit()
next(first)
BLOCK:
    launch(2), next(first, None), launch(4)
""",
    "greenlets": """
from greenlet import getcurrent, greenlet
main = getcurrent()
def visit(count):
    BLOCK:
        launch(count), main.switch()
first, second = greenlet(visit), greenlet(visit)
first.switch(1), second.switch(2), first.switch(), launch(4), second.switch()
""",
}


@pytest.fixture
def python_with_nvtx(python, compile_c):
    compile_c("libnvtx.so", NVTX_FOR_PYTHON, "-shared -fPIC")
    return lambda code: python(NVTX_RANGES + code)


@pytest.mark.parametrize("block", ["with by_generator()", "with by_class()"])
@pytest.mark.parametrize("code", TAKING_TURNS.values(), ids=TAKING_TURNS)
def test_nvtx_pushes_that_take_turns_on_a_thread(python_with_nvtx, code, block):
    result = python_with_nvtx(code.replace("BLOCK", block))
    assert (result.status, visits(result)) == (PASS, CROSSING)


def test_nvtx_pushes_in_asynchronous_managers(python_with_nvtx):
    result = python_with_nvtx(TASKS.replace("BLOCK", "async with by_class()"))
    assert (result.status, visits(result)) == (PASS, CROSSING)


def test_a_pop_with_no_push_of_its_own_ends_the_newest(python_with_nvtx):
    code = "[*(nvtx.push() for _ in 'a')], launch(1), nvtx.pop(), launch(2)"
    result = python_with_nvtx(code)
    assert (result.status, visits(result)) == (PASS, {"r": (1, 1, 1)})


def test_a_pop_that_could_be_that_of_either_push_is_a_doubt(python_with_nvtx):
    code = "nvtx.push(), [*(nvtx.push() for _ in 'a')], launch(1), nvtx.pop(), nvtx.pop()"
    result = python_with_nvtx(code)
    assert (result.status, result.codes) == (INCONCLUSIVE, {"unpaired-marker"})


PAYLOADS = """#include "runtime/runtime.h"
    #include <nvtx3/nvToolsExtCounters.h>
    #include <nvtx3/nvToolsExtPayload.h>
    #include <stddef.h>
    #define MESSAGE .flags = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE
    #define TYPE(name) .type = NVTX_PAYLOAD_ENTRY_TYPE_##name
    #define PAYLOAD(domain, value, ...) domain, &(nvtxPayloadData_t){ \\
        schema(domain, (nvtxPayloadSchemaEntry_t[3]){__VA_ARGS__}), sizeof value, &value}, 1
    static uint64_t schema(nvtxDomainHandle_t domain, const nvtxPayloadSchemaEntry_t *entries) {
        size_t count = 0;
        while (count < 3 && entries[count].type) count++;
        return nvtxPayloadSchemaRegister(domain, &(nvtxPayloadSchemaAttr_t){
            NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES,
            .entries = entries, .numEntries = count});
    }
    static void launch(void) {
        cudaLaunchKernel(standin_kernel("k"), (dim3){1, 1, 1}, (dim3){1, 1, 1}, 0, 0, 0);
    }
    int main(void) {
        nvtxDomainHandle_t nccl = nvtxDomainCreateA("NCCL");
        struct { char flag; int size; const char *name; } pointer = {0, 0, "pointer"};
        struct { short size; char name[8], after; } embedded = {0, "embedded", '!'};
        struct { double skipped; nvtxStringHandle_t name; } registered = {
            0, nvtxDomainRegisterStringA(0, "registered")};
        nvtxRangePushA("outer");

        nvtxRangePushPayload(PAYLOAD(0, pointer, {TYPE(CHAR)}, {TYPE(INT)},
                                     {MESSAGE, TYPE(CSTRING)}));
        launch();
        nvtxRangePop();
        nvtxRangePushPayload(PAYLOAD(0, embedded, {TYPE(SHORT)},
                                     {MESSAGE, TYPE(CSTRING), .arrayOrUnionDetail = 8}));
        launch();
        nvtxRangePopPayload(0, 0, 0);
        nvtxRangeId_t id = nvtxRangeStartPayload(PAYLOAD(0, registered,
            {MESSAGE, TYPE(NVTX_REGISTERED_STRING_HANDLE), .offset = sizeof(double)}));
        launch();
        nvtxRangeEnd(id);
        id = nvtxRangeStartA("started");
        launch();
        nvtxRangeEndPayload(0, id, 0, 0);
        nvtxRangePushPayload(0, 0, 0);
        launch();
        nvtxRangePop();
        for (int turn = 0; turn < 2; turn++) {
            nvtxDomainRangePushEx(nccl, &(nvtxEventAttributes_t){
                NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                .messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = "init"});
            launch();
            nvtxRangePopPayload(PAYLOAD(nccl, pointer, {TYPE(CHAR)}));
        }
        nvtxMarkPayload(0, 0, 0);
        nvtxCounterSampleInt64(0, 0, 0);

        launch();
        nvtxRangePop();
        launch();
    }"""
PAIRED = dict.fromkeys(["pointer", "embedded", "registered", "started", "(unnamed)"], (1, 1, 1))
PAIRED |= {"NCCL:init": (2, 2, 1), "outer": (1, 8, 8)}
TOOL_WITH_EXTENSIONS = """#define NVTX_NO_IMPL
    #include <nvtx3/nvToolsExtCounters.h>
    #include <nvtx3/nvToolsExtPayload.h>
    #include <stdio.h>
    #define NVTX_EXT_TYPES_GUARD
    #include <nvtx3/nvtxDetail/nvtxExtTypes.h>
    #define ON(name) static long on_##name(void) { return puts(#name), 1; }
    ON(RangePushPayload) ON(RangePopPayload) ON(RangeStartPayload) ON(RangeEndPayload)
    ON(MarkPayload) ON(CounterSampleInt64)
    #define HANDLE(name) slots[NVTX3EXT_CBID_nvtx##name] = (intptr_t)on_##name
    int InitializeInjectionNvtx2(void *tables) { return 1; }
    int InitializeInjectionNvtxExtension(nvtxExtModuleInfo_t *module) {
        intptr_t *slots = module->segments->functionSlots;
        if (module->moduleId == NVTX_EXT_PAYLOAD_MODULEID) {
            HANDLE(RangePushPayload); HANDLE(RangePopPayload); HANDLE(MarkPayload);
            HANDLE(RangeStartPayload); HANDLE(RangeEndPayload);
        } else {
            HANDLE(CounterSampleInt64);
        }
        return 1;
    }"""


@pytest.fixture
def with_extensions(compile_c):
    """Builds against the NVTX of CUDA 13, which is the first to have the extensions."""
    headers = ROOT / ".deps/cuda-13/include"
    if not headers.exists():
        missing("the headers of CUDA 13")
    return lambda name, source, flags="": compile_c(name, source, f"-I{headers} {flags}")


def test_ranges_with_payloads_pair_with_plain_ones(run, with_extensions):
    result = run(flags="--region '*' --region 'NCCL:*'", program=with_extensions("mixed", PAYLOADS))
    assert (result.status, visits(result), result.total) == (PASS, PAIRED, counts(9))


def test_another_nvtx_tool_keeps_its_extensions(unchanged, with_extensions):
    tool = with_extensions("libtool.so", TOOL_WITH_EXTENSIONS, "-shared -fPIC")
    result = unchanged(
        program=with_extensions("mixed", PAYLOADS), env={"NVTX_INJECTION64_PATH": tool}
    )
    assert len(set(result.stdout.split())) == 6
    assert visits(result) == {name: found for name, found in PAIRED.items() if ":" not in name}
