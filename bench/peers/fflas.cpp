// FFLAS-FFPACK's ReducedRowEchelonForm over its fastest field, on a random matrix that is wider than it is
// tall.
#include "bench/peers/timing.h"

#include <fflas-ffpack/fflas-ffpack-config.h>

#include <fflas-ffpack/ffpack/ffpack.h>
#include <givaro/modular-balanced.h>
#include <vector>

namespace {

using Field = Givaro::ModularBalanced<double>;

struct Problem {
    Field field;
    size_t rows, cols;
    std::vector<double> given, a;
};

void restore(void *context) {
    Problem &p = *static_cast<Problem *>(context);
    p.a = p.given;
}

void run(void *context) {
    Problem &p = *static_cast<Problem *>(context);
    std::vector<size_t> row_order(p.rows);
    std::vector<size_t> col_order(p.cols);
    size_t rank = FFPACK::ReducedRowEchelonForm(p.field, p.rows, p.cols, p.a.data(), p.cols, row_order.data(),
                                                col_order.data());
    require(rank == p.rows, "the rank is wrong");
}

} // namespace

int main(int argc, char **argv) {
    require(argc == 5, "usage: fflas ROWS COLS PRIME 1");
    uint64_t prime = strtoull(argv[3], nullptr, 10);
    require(prime > 2 && static_cast<double>(prime) <= Field::maxCardinality(),
            "the field cannot hold this prime");
    Problem p{Field(static_cast<double>(prime)), strtoull(argv[1], nullptr, 10),
              strtoull(argv[2], nullptr, 10)};
    p.given.resize(p.rows * p.cols);
    for (size_t i = 0; i < p.given.size(); i++)
        p.field.init(p.given[i], draw_below(1, static_cast<int64_t>(i), prime));
    printf("%g\n", median_seconds(restore, run, &p));
    return EXIT_SUCCESS;
}
