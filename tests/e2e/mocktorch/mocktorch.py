"""Autograd on the mock libtorch. Tests install this as a library, so its frames are no user's."""

import ctypes
from ctypes import c_uint64, c_void_p

import standin

APPLY = ctypes.CFUNCTYPE(ctypes.c_int)


class Torch:
    def __init__(self, path="./libtorch_cpu.so", mode=ctypes.RTLD_LOCAL):
        self.library = ctypes.CDLL(path, mode)
        self.library.node_new.restype = c_void_p
        self.library.node_number.restype = c_uint64
        self.callbacks = []

    def node(self, kernel, first=None, throws=False, accumulates=False):
        """In the backward pass it calls `first`, and then launches `kernel`."""

        def apply():
            if first:
                first()
            standin.launch(kernel)
            return throws

        self.callbacks.append(APPLY(apply))
        return c_void_p(self.library.node_new(self.callbacks[-1], accumulates))

    def recomputed(self, kernel, inner_kernel):
        """As a checkpoint: its backward pass makes a node, and runs a backward pass over that."""
        return self.node(kernel, lambda: self.backward(self.node(inner_kernel, throws=True)))

    def number(self, node):
        return self.library.node_number(node)

    def backward(self, *nodes, on_own_thread=False):
        return self.library.backward((c_void_p * len(nodes))(*nodes), len(nodes), on_own_thread)
