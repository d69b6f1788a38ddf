// cuSOLVER's getrf and getrs with default parameters, on resident data, with the workspace made beforehand.
#include "bench/peers/random_system.h"

#include <cuda_runtime_api.h>
#include <cusolverDn.h>

enum { UPLOAD_COLS = 256 };

struct problem {
    struct random_system system;
    cudaDataType type;
    cusolverDnHandle_t handle;
    cusolverDnParams_t parameters;
    char *given, *a, *b;
    int64_t *pivots;
    int *info;
    void *workspace, *host_workspace;
    size_t workspace_bytes, host_workspace_bytes;
};

static void check_cuda(cudaError_t error) {
    require(error == cudaSuccess, cudaGetErrorString(error));
}

static void check_solver(cusolverStatus_t status, const char *call) {
    if (status != CUSOLVER_STATUS_SUCCESS)
        fprintf(stderr, "cuSOLVER status %d from ", (int)status);
    require(status == CUSOLVER_STATUS_SUCCESS, call);
}

static void *allocate_on_gpu(size_t bytes) {
    void *memory = NULL;
    check_cuda(cudaMalloc(&memory, bytes > 0 ? bytes : 1));
    return memory;
}

static void upload(struct problem *p) {
    int64_t n = p->system.order;
    size_t column = system_column_bytes(p->system);
    p->given = allocate_on_gpu(column * (size_t)(n + 1));
    p->a = allocate_on_gpu(column * (size_t)(n + 1));
    p->b = p->a + column * (size_t)n;
    void *host = NULL;
    check_cuda(cudaMallocHost(&host, column * UPLOAD_COLS));
    for (int64_t col = 0; col <= n; col += UPLOAD_COLS) {
        int64_t cols = n + 1 - col < UPLOAD_COLS ? n + 1 - col : UPLOAD_COLS;
        system_fill(p->system, col, cols, host);
        check_cuda(
            cudaMemcpy(p->given + column * (size_t)col, host, column * (size_t)cols, cudaMemcpyHostToDevice));
    }
    check_cuda(cudaFreeHost(host));
}

static void prepare_solver(struct problem *p) {
    int64_t n = p->system.order;
    p->type = p->system.type == DTYPE_F32 ? CUDA_R_32F : CUDA_R_64F;
    check_solver(cusolverDnCreate(&p->handle), "cusolverDnCreate");
    check_solver(cusolverDnCreateParams(&p->parameters), "cusolverDnCreateParams");
    check_solver(cusolverDnXgetrf_bufferSize(p->handle, p->parameters, n, n, p->type, p->a, n, p->type,
                                             &p->workspace_bytes, &p->host_workspace_bytes),
                 "cusolverDnXgetrf_bufferSize");
    p->workspace = allocate_on_gpu(p->workspace_bytes);
    p->host_workspace = allocate(1, p->host_workspace_bytes + 1);
    p->pivots = allocate_on_gpu((size_t)n * sizeof *p->pivots);
    p->info = allocate_on_gpu(sizeof *p->info);
}

static void restore(void *context) {
    const struct problem *p = context;
    size_t bytes = system_column_bytes(p->system) * (size_t)(p->system.order + 1);
    check_cuda(cudaMemcpy(p->a, p->given, bytes, cudaMemcpyDeviceToDevice));
    check_cuda(cudaDeviceSynchronize());
}

static void run(void *context) {
    const struct problem *p = context;
    int64_t n = p->system.order;
    check_solver(cusolverDnXgetrf(p->handle, p->parameters, n, n, p->type, p->a, n, p->pivots, p->type,
                                  p->workspace, p->workspace_bytes, p->host_workspace,
                                  p->host_workspace_bytes, p->info),
                 "cusolverDnXgetrf");
    check_solver(cusolverDnXgetrs(p->handle, p->parameters, CUBLAS_OP_N, n, 1, p->type, p->a, n, p->pivots,
                                  p->type, p->b, n, p->info),
                 "cusolverDnXgetrs");
    check_cuda(cudaDeviceSynchronize());
}

int main(int argc, char **argv) {
    struct problem p = {system_from_arguments(argc, argv)};
    upload(&p);
    prepare_solver(&p);
    double seconds = median_seconds(restore, run, &p);
    void *x = allocate(1, system_column_bytes(p.system));
    check_cuda(cudaMemcpy(x, p.b, system_column_bytes(p.system), cudaMemcpyDeviceToHost));
    system_check(p.system, x);
    printf("%g\n", seconds);
    free(x);
    free(p.host_workspace);
    return EXIT_SUCCESS;
}
