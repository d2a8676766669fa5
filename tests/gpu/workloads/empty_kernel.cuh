// A module for the driver to compile and load at run time.
#pragma once

static const char EMPTY_KERNEL_PTX[] = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry empty() { ret; }
)";
