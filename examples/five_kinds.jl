# A small problem of each kind, from Julia.
#
#   julia five_kinds.jl write problems.h5
#   quintet run problems.h5 -o results.h5
#   julia five_kinds.jl show results.h5
using HDF5

# Here each job is named after its kind. Any name will do. Inputs and options may both be datasets.
function add_job(file, kind; fields...)
    job = create_group(file, kind)
    write_attribute(job, "kind", kind)
    for (name, value) in fields
        write(job, String(name), value)
    end
end

function write_problems(file)
    write_attribute(file, "order", "F")  # every job inherits it

    # 2x + ky = 4, 4y = 8, for k = 1 to 3. The batch is the last axis, and all share b.
    add_job(file, "solve"; a=cat([[2.0 k; 0 4] for k in 1:3]...; dims=3), b=[4.0, 8.0])
    add_job(file, "rref"; a=[1 2 3; 4 5 6], modulus=[3, 7])
    add_job(file, "scan"; x=[1 2 3; 4 5 6], axis=1, reverse=false)  # axes count from 0
    add_job(file, "polymul"; a=[1, 2, 3], b=[4, 5, 6], modulus=7, wrap="cyclic")
    add_job(file, "knapsack"; weights=[5, 4, 6, 3], values=[10, 40, 30, 50], capacity=[5, 7, 10])
end

function show_results(file)
    line(title, values) = println(title, ": ", join(values, " "))
    line("x for k = 3", read(file, "solve/x")[:, 3])
    line("statuses", read(file, "solve/status"))
    line("ranks", read(file, "rref/rank"))
    line("first row modulo 7", read(file, "rref/rref")[1, :, 2])
    line("sums of the second row", read(file, "scan/y")[2, :])
    line("product", read(file, "polymul/c"))
    line("optima", read(file, "knapsack/value"))
    line("taken at capacity 7", read(file, "knapsack/taken")[:, 2])
end

if length(ARGS) != 2 || ARGS[1] ∉ ("write", "show")
    error("usage: julia five_kinds.jl write|show FILE")
elseif ARGS[1] == "write"
    h5open(write_problems, ARGS[2], "w")
else
    h5open(show_results, ARGS[2], "r")
end
