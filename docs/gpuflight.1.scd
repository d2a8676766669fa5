gpuflight(1)

# NAME

gpuflight - count the GPU work that a CUDA program submits, and give a verdict

# SYNOPSIS

*gpuflight run* [_option_]... [--] _program_ [_argument_]...++
*gpuflight scale* *--sizes* _n_,_n_,_n_ [_option_]... [--] _program_ [_argument_]...++
*gpuflight report* [_option_]... _file_...++
*gpuflight diff* [*--region* _glob_]... [*--html* _file_] _before.json_ _after.json_++
*gpuflight test* *--budget* _file_ [*--update*] [--] _program_ [_argument_]...++
*gpuflight judge* [_option_]... _exercise_ _solution_

# DESCRIPTION

*run* preloads a library into an unmodified program and its children, and counts
launches, kernels, copies, memsets and syncs between markers: those of
_gpuflight.h_, NVTX ranges, and cudaProfilerStart and cudaProfilerStop. One pass
through a marked region is a _visit_, and each visit is judged alone. If no
marked region holds GPU work, the region _(program)_ is judged. With no maximum
on launches or kernels, a visit fails when it is mostly a loop of small
launches. The report goes to stderr when the program ends.

*scale* runs the program at each size, and fails when launches, copies or syncs
grow with it. The size replaces _{n}_ in the arguments, and is in
*GPUFLIGHT_N*.

*report* shows reports saved by *--json*, merges them, and judges them again.

*diff* shows how the counts changed between two saved reports.

*test* is a launcher for CTest and Meson. It holds each test to its own entry
in a budget, which *GPUFLIGHT_UPDATE=1* records.

*judge* grades a solution to an exercise, by its result and its GPU work.

# OPTIONS

*gpuflight* _command_ *--help* lists those that a command takes. They stop at
the program's name or at --, and cannot be abbreviated.

## What is judged

*--region* _glob_
	Only these regions. Repeatable. A named NVTX domain is _domain_:_glob_.

*--skip* _n_
	Leave out each process's first _n_ visits of a region, as warm-up.

*--scope* process|thread
	A visit takes in the work of its whole process (the default), or only of
	the thread that opened it.

*--steps*
	Find the program's step loop. Each turn is a visit of the region _(step)_,
	and warm-up is skipped.

*--step-loop* _file_:_line_
	As *--steps*, with the loop on this line.

*--function* _glob_
	Each call of a matching Python or native function is a visit of a region of
	its name. Repeatable.

*--step-kernel* _glob_
	Start a visit of the region _(step)_ at each launch of a matching kernel.

*--sizes* _n_,_n_,_n_
	The sizes for *scale*: three or more.

## Limits, for each visit

*--max-launches* _n_, *--max-kernels* _n_, *--max-copies* _n_, *--max-memsets* _n_, *--max-syncs* _n_
	Fail on more. A graph launch is one launch, and as many kernels as it runs.

*--min-kernels* _n_
	Fail on fewer, as after a fall back to the CPU.

*--budget* _file_
	Take limits for each region from a JSON file. Flags override them.

*--update*
	Write or refresh the budget from these counts, if the run then passes.

*--loop-threshold* _n_|off
	A small launch repeats when it occurs more than _n_ times in a visit
	(default 16). Giving _n_ applies the loop rule to regions with a maximum too.

*--sms* _n_
	Judge launch sizes as on a GPU with _n_ SMs.

## The program

*--timeout* _seconds_
	End it after this long, report, and exit 4. For *judge* the default is 120.

*--stop-after* _n_
	End the program after _n_ visits of what is judged, and judge those. That end
	is no failure.

*--allow-stop*
	An end by a SIGTERM or SIGINT that gpuflight passed on is a normal exit.

*--report-only*
	Exit with its status instead of the verdict.

*--no-lines*
	Do not look up source lines.

*--verify*
	Check the counts against CUPTI's records, and add GPU times.

## Output

*--json* _file_, *--html* _file_, *--markdown* _file_, *--junit* _file_
	Also write the report in that format. In _file_, %r is the rank, %h the
	host, %p the process and %% a percent sign; - is stdout.

*--trace* _file_
	Write a timeline that Perfetto opens.

*--quiet*
	No report on the terminal.

*--force*
	Overwrite a file even if it looks like source code, a budget or a saved run.

*--no-github*
	No annotations or step summary under GitHub Actions.

## Exercises

*--list*
	List the built-in exercises.

*--statement*, *--starter*
	Print an exercise's task, or the code to start from.

*--python* _path_
	The interpreter of the judge's harness.

# EXIT STATUS

Where several hold, the order is 2, 4, 1, 3.

*0*
	Pass.

*1*
	Fail: a limit or the loop rule is broken. For *judge*, any fault of the
	solution.

*2*
	Error: wrong usage, a program that cannot be started, or gpuflight cannot
	work.

*3*
	Inconclusive: no GPU work was judged, or some work may not have been seen.

*4*
	The program exited with another status than 0, was killed, or timed out.

# ENVIRONMENT

*NO_COLOR*
	Turns colour off. It is used only on a terminal.

*GITHUB_ACTIONS*, *GITHUB_STEP_SUMMARY*
	Under GitHub Actions, gpuflight annotates the guilty lines and adds to the
	step summary.

The rank comes from the variables of torchrun, Open MPI, PMI, Slurm or PMIx.

# EXAMPLES

Fail if a step is a loop of small launches:

```
gpuflight run python train.py
```

Record a budget, and hold later runs to it:

```
gpuflight run --budget gpuflight.json --update --skip 2 python train.py
gpuflight run --budget gpuflight.json python train.py
```

Judge a job of many ranks:

```
mpirun gpuflight run --report-only --json out.%r.json ./solver
gpuflight report --budget gpuflight.json out.*.json
```
