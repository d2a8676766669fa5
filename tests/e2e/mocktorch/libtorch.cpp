// The parts of libtorch's autograd engine that the shim meets, under the same mangled names, and a
// C interface for mocktorch.py. NUMBER_OFFSET says where a node keeps its number.
#include <atomic>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <thread>

#ifndef ADDRESS
#define ADDRESS 0x55d0c0ffee00
#endif
#ifndef NUMBER_OFFSET
#define NUMBER_OFFSET 24
#endif
#ifndef FIRST_NUMBER
#define FIRST_NUMBER 0
#endif

namespace at
{
namespace sequence_number
{
uint64_t get_and_increment()
{
    static thread_local uint64_t next = FIRST_NUMBER;
    return next++;
}
} // namespace sequence_number

struct RecordFunction {
    static uint64_t currentThreadId();
};

uint64_t RecordFunction::currentThreadId()
{
    static std::atomic<uint64_t> last;
    static thread_local uint64_t id = ++last;
    return id;
}
} // namespace at

namespace torch::autograd
{
struct GraphTask {
};
struct InputBuffer {
};
struct ReadyQueue {
};

struct Node {
    uint64_t bases[NUMBER_OFFSET / 8]; // pointers, and counts that could be taken for numbers
    uint64_t number, depth = 3;
    bool has_parent = true;
    uint64_t maker = at::RecordFunction::currentThreadId();
    int (*apply)();
    uint64_t rest[4] = {};

    Node(uint64_t number, int (*apply)()) : number(number), apply(apply)
    {
        for (int i = 0; i < NUMBER_OFFSET / 8; i++)
            bases[i] = i % 2 ? 1 : ADDRESS;
    }
};

struct Engine {
    void compute_dependencies(Node *root, GraphTask &task, uint64_t least_depth);
    void evaluate_function(std::shared_ptr<GraphTask> &task, Node *node, InputBuffer &inputs,
                           const std::shared_ptr<ReadyQueue> &queue);
    bool planned = false;
};

void Engine::compute_dependencies(Node *, GraphTask &, uint64_t least_depth)
{
    planned = least_depth == 7;
}

void Engine::evaluate_function(std::shared_ptr<GraphTask> &, Node *node, InputBuffer &,
                               const std::shared_ptr<ReadyQueue> &queue)
{
    if (!planned || !queue || node->apply() != 0)
        throw std::runtime_error("the node failed");
}
} // namespace torch::autograd

using namespace torch::autograd;

extern "C" Node *node_new(int (*apply)(), bool accumulates)
{
    return new Node(accumulates ? UINT64_MAX : at::sequence_number::get_and_increment(), apply);
}

extern "C" uint64_t node_number(const Node *node)
{
    return node->number;
}

extern "C" void skip_numbers(int count)
{
    for (int i = 0; i < count; i++)
        at::sequence_number::get_and_increment();
}

// Runs the nodes from last to first, and gives how many threw.
extern "C" int backward(Node **nodes, int count, bool on_own_thread)
{
    Engine engine;
    InputBuffer inputs;
    auto task = std::make_shared<GraphTask>();
    int failures = 0;
    engine.compute_dependencies(nodes[count - 1], *task, 7);
    auto run = [&] {
        for (int i = count; i-- > 0;) {
            try {
                engine.evaluate_function(task, nodes[i], inputs, std::make_shared<ReadyQueue>());
            } catch (const std::runtime_error &) {
                failures++;
            }
        }
    };
    if (on_own_thread)
        std::thread(run).join();
    else
        run();
    return failures;
}
