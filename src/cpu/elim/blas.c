#include "cpu/elim/blas.h"

#include "cpu/cpu.h"

#include <cblas.h>
#include <limits.h>
#include <omp.h>
#include <pthread.h>

// A serial OpenBLAS hands out its work space without a lock, so two calls at once may get the same.
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

bool cpu_blas_takes_turns(void) {
    return openblas_get_parallel() == OPENBLAS_SEQUENTIAL;
}

// The kernels spread their own tiles over OpenMP, and a second thread pool inside BLAS would fight it. Its
// size is set for the whole process, so it is put back whenever no call of ours is under way.
static void count_call(int change) {
    static int calls;
    static int pool_threads;
    pthread_mutex_lock(&turn);
    if (calls == 0)
        pool_threads = openblas_get_num_threads();
    bool was_idle = calls == 0;
    calls += change;
    if (pool_threads > 1 && was_idle != (calls == 0))
        openblas_set_num_threads(was_idle ? 1 : pool_threads);
    pthread_mutex_unlock(&turn);
}

// OpenBLAS for OpenMP takes its thread count from each caller's setting. Returns that, for end_call.
static int begin_call(void) {
    int threads = omp_get_max_threads();
    omp_set_num_threads(1);
    if (cpu_blas_takes_turns())
        pthread_mutex_lock(&turn);
    if (openblas_get_parallel() == OPENBLAS_THREAD)
        count_call(1);
    return threads;
}

static void end_call(int threads) {
    if (openblas_get_parallel() == OPENBLAS_THREAD)
        count_call(-1);
    if (cpu_blas_takes_turns())
        pthread_mutex_unlock(&turn);
    omp_set_num_threads(threads);
}

bool blas_accepts(struct backend *backend, struct matrix m) {
    if (m.rows > INT_MAX || m.stride > INT_MAX)
        backend_fail(backend, STATUS_TOO_LARGE, "BLAS takes at most 2^31 - 1 rows or columns");
    return !backend_failed(backend);
}

static int leading(struct matrix m) {
    return (int)max_size(m.stride, 1);
}

static enum CBLAS_TRANSPOSE operation(enum dtype type, bool transposed) {
    return !transposed ? CblasNoTrans : dtype_is_complex(type) ? CblasConjTrans : CblasTrans;
}

void blas_multiply(enum product product, struct matrix c, struct matrix a, struct matrix b) {
    if (matrix_is_empty(c))
        return;
    enum CBLAS_TRANSPOSE op = operation(c.type, product == PRODUCT_SUBTRACT_TRANSPOSED);
    float alpha = product == PRODUCT_SET ? 1 : -1;
    float beta = product == PRODUCT_SET ? 0 : 1;
#define GEMM(routine, alpha, beta)                                                                           \
    routine(CblasRowMajor, op, CblasNoTrans, (int)c.rows, (int)c.cols, (int)b.rows, alpha, a.data,           \
            leading(a), b.data, leading(b), beta, c.data, leading(c))
    int threads = begin_call();
    if (c.type == DTYPE_F32)
        GEMM(cblas_sgemm, alpha, beta);
    else if (c.type == DTYPE_F64)
        GEMM(cblas_dgemm, alpha, beta);
    else if (c.type == DTYPE_C64)
        GEMM(cblas_cgemm, (float[2]){alpha}, (float[2]){beta});
    else
        GEMM(cblas_zgemm, (double[2]){alpha}, (double[2]){beta});
    end_call(threads);
}

void blas_solve_triangle(enum triangle triangle, struct matrix factors, struct matrix x) {
    if (matrix_is_empty(x))
        return;
    bool lower = triangle == TRIANGLE_LOWER || triangle == TRIANGLE_LOWER_TRANSPOSED;
    bool transposed = triangle == TRIANGLE_LOWER_TRANSPOSED || triangle == TRIANGLE_UPPER_TRANSPOSED;
    enum CBLAS_SIDE side = triangle == TRIANGLE_UPPER_FROM_RIGHT ? CblasRight : CblasLeft;
    enum CBLAS_UPLO half = lower ? CblasLower : CblasUpper;
    enum CBLAS_TRANSPOSE op = operation(x.type, transposed);
    enum CBLAS_DIAG diagonal = lower ? CblasUnit : CblasNonUnit;
#define TRSM(routine, one)                                                                                   \
    routine(CblasRowMajor, side, half, op, diagonal, (int)x.rows, (int)x.cols, one, factors.data,            \
            leading(factors), x.data, leading(x))
    int threads = begin_call();
    if (x.type == DTYPE_F32)
        TRSM(cblas_strsm, 1);
    else if (x.type == DTYPE_F64)
        TRSM(cblas_dtrsm, 1);
    else if (x.type == DTYPE_C64)
        TRSM(cblas_ctrsm, (float[2]){1});
    else
        TRSM(cblas_ztrsm, (double[2]){1});
    end_call(threads);
}
