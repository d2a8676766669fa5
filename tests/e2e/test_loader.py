"""The dynamic loader behaves under the shim as it does without."""

import re
import shutil
import sys

import pytest
from harness import INCONCLUSIVE, PASS, ROOT, SHIM, STANDIN, counts, need

HEADERS = """#include "runtime/runtime.h"
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
"""
LAUNCH = 'cudaLaunchKernel(standin_kernel("k"), (dim3){1, 1, 1}, (dim3){1, 1, 1}, 0, 0, 0)'
BESIDE = "-Wl,-rpath,$ORIGIN"


@pytest.fixture
def library(compile_c):
    def build(name, source, flags=""):
        soname = f"-Wl,-soname,{name.rpartition('/')[2]}"
        return compile_c(name, HEADERS + source, f"-shared -fPIC {soname} {flags}")

    return build


@pytest.fixture
def host(compile_c):
    """Builds a program from the body of its main."""

    def build(body, flags="", before=""):
        source = f"{HEADERS}{before}\nint main(void) {{ {body} }}"
        return compile_c("host", source, f"-Wl,--no-as-needed {BESIDE} {flags}")

    return build


@pytest.mark.parametrize("lookup", ['dlsym(RTLD_NEXT, "f")', 'dlvsym(RTLD_NEXT, "f", "libb.so")'])
def test_rtld_next_starts_from_the_caller(unchanged, library, host, lookup):
    library(
        "liba.so", f"int f(void) {{ int (*next)(void) = {lookup}; return next == f ? 1 : next(); }}"
    )
    library("libb.so", "int f(void) { return 2; }", "-Wl,--default-symver")
    worker = """int f(void);
        void *work(void *sum) { for (int i = 0; i < 1000; i++) *(int *)sum += f(); return 0; }"""
    body = """pthread_t threads[8];
        int sums[8] = {0};
        for (int i = 0; i < 8; i++) pthread_create(&threads[i], 0, work, &sums[i]);
        for (int i = 0; i < 8; i++) pthread_join(threads[i], 0), printf("%d ", sums[i]);"""
    assert unchanged(program=host(body, "liba.so libb.so", worker)).stdout == "2000 " * 8


def test_rtld_default_includes_the_callers_own_scope(unchanged, library, host):
    library(
        "libown.so", 'int own; int sees_own(void) { return dlsym(RTLD_DEFAULT, "own") == &own; }'
    )
    body = """int (*sees_own)(void) = dlsym(dlopen("./libown.so", RTLD_NOW), "sees_own");
        printf("%d %d", sees_own(), !dlsym(RTLD_DEFAULT, "own"));"""
    assert unchanged(program=host(body)).stdout == "1 1"


FRONT = """
    #define FORWARD(name, back) ((__typeof__(&name))dlsym(dlopen(back, RTLD_NOW), #name))
    int cudnnCreate(void) { return FORWARD(cudnnCreate, "./libback.so")(); }
    CUresult cuLaunchKernel(LAUNCH_PARAMETERS, void **extra) {
        puts("front");
        return FORWARD(cuLaunchKernel, "libcuda.so.1")(function, grid_x, grid_y, grid_z, block_x,
            block_y, block_z, shared, stream, arguments, extra);
    }"""
DIRECT_LAUNCH = '((CUfunction)standin_kernel("k"), 1, 1, 1, 1, 1, 1, 0, 0, 0, 0)'


@pytest.mark.parametrize("reached", ["linked", "by handle"])
def test_a_front_library_forwards_by_handle(unchanged, library, host, reached):
    library("libback.so", "int cudnnCreate(void) { return 42; }")
    library("libfront.so", FRONT)
    body = f'printf("%d ", cudnnCreate()); return cuLaunchKernel{DIRECT_LAUNCH};'
    if reached == "linked":
        program = host(body, "libfront.so", "int cudnnCreate(void);")
    else:
        lookups = """void *front = dlopen("./libfront.so", RTLD_NOW);
            int (*cudnnCreate)(void) = dlsym(front, "cudnnCreate");
            __typeof__(&standin_cuLaunchKernel) cuLaunchKernel = dlsym(front, "cuLaunchKernel");"""
        program = host(lookups + body)
    result = unchanged(program=program)
    assert (result.stdout, result.total) == ("42 front\n", counts(1))


def test_another_preloaded_interposer_keeps_working(unchanged, library):
    other = library(
        "libother.so",
        """CUresult cuLaunchKernel(LAUNCH_PARAMETERS, void **extra) {
            puts("other");
            __typeof__(&cuLaunchKernel) next = dlsym(RTLD_NEXT, "cuLaunchKernel");
            return next(function, 1, 1, 1, 1, 1, 1, shared, stream, arguments, extra);
        }""",
    )
    result = unchanged("launch k", program=STANDIN / "program-linked", env={"LD_PRELOAD": other})
    assert (result.stdout, result.total) == ("other\n", counts(1))


PLUGINS = ["plugin.so", "plugin-linked.so", "plugin-cudart13.so"]
PLUGIN_WORK = "[ begin r launch k runtime cudaLaunchKernel k copy h2d end ]"


@pytest.mark.parametrize("mode", ["local", "global"])
@pytest.mark.parametrize("plugin", PLUGINS)
def test_a_plugin_is_forwarded_and_counted(run, mode, plugin):
    result = run(f"plugin {mode} {STANDIN / plugin} {PLUGIN_WORK}")
    assert result.status == PASS
    assert result.counts("r") == result.truth.counts == counts(2, copies=1)


ENDINGS = ["", "_exit", "exec [ ]"]


@pytest.mark.parametrize("before", ["", "launch k"])
@pytest.mark.parametrize("plugin", PLUGINS)
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_deep_bound_plugin_is_counted(run, before, plugin, ending):
    result = run(f"{before} plugin deepbind {STANDIN / plugin} {PLUGIN_WORK} {ending}")
    assert (result.status, result.total) == (PASS, result.truth.counts)
    assert result.counts("r") == counts(2, copies=1)


@pytest.mark.parametrize("plugin", PLUGINS)
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_plugin_in_another_namespace_is_inconclusive(run, plugin, ending):
    result = run(f"launch k plugin dlmopen {STANDIN / plugin} [ launch k ] {ending}")
    assert (result.status, result.codes) == (INCONCLUSIVE, {"unobserved-library"})
    assert "opened with dlmopen" in result.stderr


DRIVER = f"-Wl,--no-as-needed {STANDIN}/libcuda.so.1"
FOUND = '((__typeof__(&standin_cuLaunchKernel))dlsym({}, "cuLaunchKernel"))' + DIRECT_LAUNCH
WAYS_TO_THE_DRIVER = {
    "the runtime": (LAUNCH, ""),
    "an import": (f"cuLaunchKernel{DIRECT_LAUNCH}", DRIVER),
    "RTLD_DEFAULT": (FOUND.format("RTLD_DEFAULT"), DRIVER),
    "RTLD_NEXT": (FOUND.format("RTLD_NEXT"), DRIVER),
    "a handle": (FOUND.format('dlopen("libcuda.so.1", RTLD_NOW)'), ""),
}


@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now,-z,relro -fno-plt"])
@pytest.mark.parametrize("launch, flags", WAYS_TO_THE_DRIVER.values(), ids=WAYS_TO_THE_DRIVER)
def test_a_deep_bound_library_is_counted_from_its_constructor_on(
    unchanged, library, host, launch, flags, binding
):
    needed = f"__attribute__((constructor)) static void first(void) {{ {launch}; }}"
    library("libneeded.so", f"{needed} int work(void) {{ return {launch}; }}", f"{flags} {binding}")
    library("libdeep.so", "int deep;", f"-Wl,--no-as-needed libneeded.so {BESIDE}")
    body = """void *deep = dlopen("libdeep.so", RTLD_LAZY | RTLD_DEEPBIND);
        return ((int (*)(void))dlsym(deep, "work"))();"""
    result = unchanged(program=host(body))
    assert (result.json["verdict"], result.total) == ("pass", counts(2))


@pytest.mark.parametrize("binding", ["RTLD_LAZY", "RTLD_NOW"])
def test_a_deep_bound_library_keeps_the_functions_that_it_brings(unchanged, library, host, binding):
    library("libback.so", "int cudnnCreate(void) { return 42; }")
    library("libfront.so", FRONT + 'int system(const char *text) { return puts("own"); }')
    work = f"""int system(const char *);
        int work(void) {{ system(""); return cuLaunchKernel{DIRECT_LAUNCH}; }}"""
    library("libdeep.so", work, f"-Wl,--no-as-needed libfront.so {BESIDE}")
    body = f"""void *deep = dlopen("libdeep.so", {binding} | RTLD_DEEPBIND);
        return ((int (*)(void))dlsym(deep, "work"))();"""
    result = unchanged(program=host(body))
    assert (result.stdout, result.total) == ("own\nfront\n", counts(1))


ON_ANOTHER_THREAD = """
import ctypes, os, threading, gpuflight, standin
def load():
    global deep
    deep = ctypes.CDLL("./libdeep.so", os.RTLD_DEEPBIND)
    loaded.set()
    threading.Event().wait()
loaded = threading.Event()
threading.Thread(target=load, daemon=True).start()
loaded.wait()
try:
    with gpuflight.count() as count:
        standin.launch()
        deep.work()
    print(count.launches)
except gpuflight.NotObservedError:
    print("not observed")
"""


@pytest.mark.parametrize(
    "flags, answer, codes",
    [("", "101\n", set()), ("-nostartfiles", "not observed\n", {"unobserved-library"})],
    ids=["hooked", "with no start-up code"],
)
def test_count_in_python_after_a_deep_load_on_another_thread(run, library, flags, answer, codes):
    work = f"void work(void) {{ for (int i = 0; i < 100; i++) {LAUNCH}; }}"
    library("libdeep.so", work, flags)
    env = {"PYTHONPATH": f"{ROOT}/python:{ROOT}/tests/standin"}
    result = run(["-c", ON_ANOTHER_THREAD], "--loop-threshold off", program=sys.executable, env=env)
    assert (result.stdout, result.codes) == (answer, codes)


def test_a_deep_load_that_fails_on_another_thread_is_no_doubt(run, host):
    worker = 'void *work(void *unused) { return dlopen("absent.so", RTLD_NOW | RTLD_DEEPBIND); }'
    body = f"""pthread_t thread;
        pthread_create(&thread, 0, work, 0), pthread_join(thread, 0);
        return !dlopen("{STANDIN}/plugin.so", RTLD_NOW) || {LAUNCH};"""
    result = run(program=host(body, before=worker))
    assert (result.status, result.total) == (PASS, counts(1))


def test_a_deep_bound_library_without_cuda_is_no_doubt(run, library, host):
    library("libplain.so", "int f(void) { return 0; }")
    body = f'return !dlopen("./libplain.so", RTLD_NOW | RTLD_DEEPBIND) || {LAUNCH};'
    assert run(program=host(body)).status == PASS


@pytest.mark.parametrize("mode", ["local", "global"])
@pytest.mark.parametrize("order", [(12, 13), (13, 12)])
def test_each_caller_reaches_its_own_runtime(run, mode, order):
    plugins = (f"plugin {mode} {STANDIN}/plugin-cudart{major}.so" for major in order * 2)
    script = " ".join(
        f"{plugin} [ runtime cudaLaunchKernel k 1 1 {major} ]"
        for plugin, major in zip(plugins, order * 2, strict=True)
    )
    result = run(script, "--loop-threshold off")
    calls = result.truth.calls
    assert (calls["cudaLaunchKernel@12"], calls["cudaLaunchKernel@13"]) == (24, 26)
    assert result.total == counts(50)


@pytest.mark.parametrize("name", ["libsibling.so", "$ORIGIN/libsibling.so"])
@pytest.mark.parametrize("flags", ["RTLD_NOW", "RTLD_NOW | RTLD_DEEPBIND"])
def test_a_library_opens_a_sibling_through_origin(unchanged, library, host, tmp_path, name, flags):
    (tmp_path / "sub").mkdir()
    library("sub/libsibling.so", "int sibling;")
    library(
        "sub/libopener.so", f'int opens(void) {{ return !!dlopen("{name}", {flags}); }}', BESIDE
    )
    body = 'printf("%d", ((int (*)(void))dlsym(dlopen("sub/libopener.so", RTLD_NOW), "opens"))());'
    assert unchanged(program=host(body)).stdout == "1"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("options", [None, "detect_leaks=0:exitcode=7"])
def test_a_program_built_with_address_sanitizer_is_counted(run, compile_c, compiler, options):
    source = f"""{HEADERS}#include <stdlib.h>
        int main(void) {{ puts(getenv("ASAN_OPTIONS")); return {LAUNCH}; }}"""
    program = compile_c("asan", source, "-fsanitize=address", compiler)
    result = run(program=program, env={"ASAN_OPTIONS": options})
    assert (result.status, result.total) == (PASS, counts(1))
    assert (options or "") in result.stdout


PROBES = """
    const char *names[] = {"cuLaunchKernel", "cuLaunchKernel_ptsz", "cuGetProcAddress_v2",
        "cuGraphAddNode_v2", "cuFuncGetName", "cuLaunchNothing", "cudaLaunchKernel",
        "__cudaLaunchKernel", "cuMemcpyHtoD", "cu", ""};
    void *handles[] = {RTLD_DEFAULT, RTLD_NEXT, dlopen(0, RTLD_NOW), dlopen("libm.so.6", RTLD_NOW),
        OPEN};
    for (size_t h = 0; h < COUNT_OF(handles); h++)
        for (size_t n = 0; n < COUNT_OF(names); n++) {
            void *found = dlsym(handles[h], names[n]);
            printf("%zu %s %d %d\\n", h, names[n], !!found, !!dlerror());
        }"""


@pytest.mark.parametrize("scope", [None, "RTLD_LOCAL", "RTLD_GLOBAL"])
def test_a_probe_finds_only_what_is_there(unchanged, host, driver, scope):
    opening = f'dlopen("libcuda.so.1", RTLD_NOW | {scope})' if scope else "RTLD_DEFAULT"
    result = unchanged(program=host(PROBES.replace("OPEN", opening)), env=driver("nameless"))
    assert f"4 cuLaunchKernel {1 if scope else 0}" in result.stdout


def test_dlerror_is_the_programs_own(unchanged, host):
    body = f"""const void *k = standin_kernel("k");
        dlerror();
        dlopen("libabsent.so", RTLD_NOW);
        cudaLaunchKernel(k, (dim3){{1, 1, 1}}, (dim3){{1, 1, 1}}, 0, 0, 0);
        const char *error = dlerror();
        puts(error ? error : "no error");
        dlclose(dlopen("libm.so.6", RTLD_NOW));
        {LAUNCH};
        printf("%d", !dlerror());"""
    result = unchanged(program=host(body))
    assert result.stdout.startswith("libabsent.so") and result.stdout.endswith("1")


RESOLVER = """
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *found;
    __typeof__(&standin_cuGetProcAddress_v2) v2 = dlsym(driver, "cuGetProcAddress_v2");
    __typeof__(&standin_cuGetProcAddress) v1;
    __typeof__(&standin_cuLaunchKernel) launch;
    v2("cuGetProcAddress", (void **)&v1, 11030, 0, 0);
    v1("cuGetProcAddress", (void **)&v2, 12000, 0);
    v1("cuLaunchKernel", (void **)&launch, 11030, 0);
    launch DIRECT_LAUNCH;
    v2("cuLaunchKernel", (void **)&launch, 12000, 0, 0);
    launch DIRECT_LAUNCH;
    const char *names[] = {"", "cuLaunchNothing", "cuMemcpyBatchAsync", "cuLaunchKernel_ptsz", 0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        CUdriverProcAddressQueryResult status = 9;
        found = &found;
        int result = v2(names[i], &found, 12000, 0, &status);
        printf("%d %d %d, ", result, status, found == &found ? 2 : !!found);
        printf("%d\\n", v1(names[i], &found, 12000, 0));
    }
    v2("cuDeviceGet", &found, 12000, 0, 0);
    printf("%d %d", v2("cuLaunchKernel", 0, 12000, 0, 0), found == dlsym(driver, "cuDeviceGet"));"""


@pytest.mark.parametrize("variant", [None, "interposable"])
def test_the_resolver_gives_the_drivers_own_answers(unchanged, host, driver, variant):
    program = host(RESOLVER.replace("DIRECT_LAUNCH", DIRECT_LAUNCH))
    result = unchanged(program=program, env=variant and driver(variant))
    assert (result.json["verdict"], result.total) == ("pass", counts(2))


@pytest.mark.parametrize("route", ["resolver", "dlsym", "global"])
def test_the_driver_is_closed_and_opened_again(run, route):
    # The plugin takes the addresses that the driver had.
    filler = f"plugin local {STANDIN}/plugin.so [ ]"
    result = run(f"via {route} launch a close-driver {filler} launch b close-driver launch c")
    assert (result.status, result.kernels()) == (PASS, dict.fromkeys("abc", 1))


def test_a_driver_opened_by_another_name_is_counted(run, host, tmp_path):
    shutil.copy(STANDIN / "libcuda.so.1", tmp_path / "driver.580.so")
    body = f'return !dlopen("./driver.580.so", RTLD_NOW) || {LAUNCH};'
    assert run(program=host(body)).total == counts(1)


def test_work_in_constructors_and_destructors_is_counted(run, library, host):
    edges = f"""__attribute__((constructor)) static void first(void) {{ {LAUNCH}; }}
        __attribute__((destructor)) static void last(void) {{ {LAUNCH}; }}"""
    private = "-Wl,--exclude-libs,ALL"
    library("libearly.so", edges, private)
    library("liblate.so", edges, private)
    result = run(program=host('dlclose(dlopen("./liblate.so", RTLD_NOW));', "libearly.so"))
    assert (result.status, result.total) == (PASS, counts(4))


def test_libraries_load_and_unload_while_other_threads_launch(run, library, host):
    library("libwork.so", f"__attribute__((constructor)) static void first(void) {{ {LAUNCH}; }}")
    worker = f"""void *work(void *unused) {{
        for (int i = 0; i < 2000; i++) {LAUNCH}, dlsym(RTLD_DEFAULT, "cuLaunchKernel");
        return unused; }}"""
    body = f"""pthread_t threads[3];
        {LAUNCH};
        for (int i = 0; i < 3; i++) pthread_create(&threads[i], 0, work, 0);
        for (int i = 0; i < 50; i++) dlclose(dlopen("./libwork.so", RTLD_NOW));
        for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);"""
    result = run(flags="--loop-threshold off", program=host(body, before=worker))
    assert (result.status, result.total) == (PASS, result.truth.counts)


def test_an_allocator_that_looks_itself_up_does_not_recurse(unchanged, library):
    allocator = library(
        "liballocator.so",
        """void *malloc(size_t size) {
            static void *(*next)(size_t);
            return (next ? next : (next = dlsym(RTLD_NEXT, "malloc")))(size);
        }""",
    )
    assert unchanged("launch k", env={"LD_PRELOAD": allocator}).total == counts(1)


def test_a_child_without_cuda_exits_in_silence(unchanged):
    result = unchanged("-c /bin/true", program="sh", env={"LD_LIBRARY_PATH": None})
    assert result.status == 0


def test_the_shim_does_nothing_outside_a_run(bare):
    result = bare("push r begin r launch k exec [ launch k ]", env={"LD_PRELOAD": SHIM})
    assert (result.status, result.stderr, result.truth.counts) == (0, "", counts(2))


def test_callers_of_every_version_of_dlsym_are_served(run, command, host):
    libc = command(
        [
            "sh",
            "-c",
            "objdump -T $(cc -print-file-name=libc.so.6) $(cc -print-file-name=libdl.so.2)",
        ]
    )
    versions = set(re.findall(r"(GLIBC_[\d.]+)\)? +dlsym$", libc.stdout, re.MULTILINE))
    assert versions
    for version in versions:
        pins = "".join(f'__asm__(".symver {f},{f}@{version}");' for f in ("dlsym", "dlopen"))
        body = f"""void *found = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel");
            return ((__typeof__(&standin_cuLaunchKernel))found){DIRECT_LAUNCH};"""
        assert run(program=host(body, before=pins)).total == counts(1)


EXPORTS = re.compile(
    r"""cu[A-Z]\w+ | (__)?cudaLaunch\w+@libcudart\.so\.1[23]
    | dl(sym|vsym|open|mopen|close|error) | f?exec\w+ | posix_spawnp? | system | popen
    | _exit | _Exit | quick_exit | getenv | __gmon_start__
    | _ZN(2at|5torch)\w+@GPUFLIGHT_1
    | gpuflight_(marker_(begin|end|open|close|doubt)|query|find_faults|benchmark_pause(_probes)?)
    | InitializeInjectionNvtx(2|Extension)""",
    re.VERBOSE,
)


def test_the_shim_exports_only_its_hooks_and_the_marker_api(command):
    listing = command([need("nm"), "-D", "--defined-only", SHIM]).stdout.splitlines()
    symbols = [line.split()[2].partition("@@")[0] for line in listing if line.split()[1] != "A"]
    assert "cuLaunchKernel" in symbols
    assert [symbol for symbol in symbols if not EXPORTS.fullmatch(symbol)] == []


def test_the_shim_needs_only_the_public_side_of_libc(command):
    dynamic = command([need("readelf"), "--dynamic", "--version-info", SHIM]).stdout
    needed = re.findall(r"\(NEEDED\).*\[(\w+)", dynamic)
    assert "libc" in needed and set(needed) <= {"libc", "libdl", "libpthread", "ld"}
    assert "GLIBC_PRIVATE" not in dynamic


OTHER_NVTX_TOOL = """
    #define NVTX_NO_IMPL
    #include <nvtx3/nvToolsExt.h>
    static int push(const char *name) { return printf("push %s\\n", name), 0; }
    static int pop(void) { return puts("pop"), 0; }
    static void mark(const char *name) { printf("mark %s\\n", name); }
    static nvtxRangeId_t start(const char *name) { return printf("start %s\\n", name), 77; }
    static void end(nvtxRangeId_t id) { printf("end %d\\n", (int)id); }
    static void *create(const char *name) { return printf("domain %s\\n", name), (void *)88; }
    static void *intern(void *domain, const char *text) { return (void *)99; }
    static int push_in(void *domain, const nvtxEventAttributes_t *event) {
        return printf("push %ld %ld\\n", (long)domain, (long)event->message.registered), 0;
    }
    int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
        const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
        NvtxFunctionTable slots;
        unsigned size;
        callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &slots, &size);
        *slots[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
        *slots[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
        *slots[NVTX_CBID_CORE_MarkA] = (NvtxFunctionPointer)mark;
        *slots[NVTX_CBID_CORE_RangeStartA] = (NvtxFunctionPointer)start;
        *slots[NVTX_CBID_CORE_RangeEnd] = (NvtxFunctionPointer)end;
        callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &slots, &size);
        *slots[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create;
        *slots[NVTX_CBID_CORE2_DomainRegisterStringA] = (NvtxFunctionPointer)intern;
        *slots[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)push_in;
        return 1;
    }"""


@pytest.mark.parametrize("prefix, suffix", [("", ""), ("exec [", "]")])
def test_another_nvtx_tool_gets_its_ranges_too(run, bare, library, prefix, suffix):
    env = {"NVTX_INJECTION64_PATH": library("libtool.so", OTHER_NVTX_TOOL)}
    script = f"""{prefix} mark m push a launch k pop range-start b launch k range-end
        nvtx-form wide push c launch k pop
        nvtx-form registered domain d push e launch k pop {suffix}"""
    result = run(script, "--region '?' --region 'd:*'", env=env)
    assert result.stdout == bare(script, env=env).stdout
    assert "end 77\n" in result.stdout and "push 88 99\n" in result.stdout
    assert [result.counts(name) for name in ("a", "b", "c", "d:e")] == [counts(1)] * 4


def test_an_nvtx_tool_that_is_missing_does_no_harm(unchanged):
    result = unchanged("push a launch k pop", env={"NVTX_INJECTION64_PATH": "/absent.so"})
    assert result.counts("a") == counts(1)


@pytest.mark.parametrize("value", ["/absent.so", "''", "./.", "libm.so.6"])
def test_ranges_are_seen_whatever_the_program_names_as_its_nvtx_tool(unchanged, value):
    result = unchanged(f"setenv NVTX_INJECTION64_PATH {value} push a launch k pop")
    assert result.counts("a") == counts(1)


def test_ranges_are_seen_after_the_program_empties_its_environment(unchanged):
    assert unchanged("clearenv push a launch k pop").counts("a") == counts(1)


def test_an_nvtx_tool_that_the_program_names_gets_its_ranges_too(unchanged, library):
    tool = library("libtool.so", OTHER_NVTX_TOOL)
    result = unchanged(f"setenv NVTX_INJECTION64_PATH {tool} push a launch k pop")
    assert (result.stdout, result.counts("a")) == ("push a\npop\n", counts(1))


def test_the_program_reads_back_the_nvtx_tool_that_it_named(unchanged, host):
    body = """setenv("NVTX_INJECTION64_PATH", "mine", 1);
        printf("%s %d", getenv("NVTX_INJECTION64_PATH"), !getenv("NVTX_INJECTION64"));"""
    assert unchanged(program=host(body, before="#include <stdlib.h>")).stdout == "mine 1"
