// A step of the search for an inverse's norm.
#include "cpu/kernels.h"

static void steer_column(struct matrix column, const int32_t *exponents, struct steering steering,
                         struct finding *finding) {
    *finding = (struct finding){0};
    for (int64_t i = 0; i < column.rows; i++) {
        double entry = load_real(column.data, column.type, i * column.stride);
        double magnitude = times_power_of_two(fabs(entry), exponents ? exponents[i] : 0);
        if (!steering.to_peaks)
            finding->size += magnitude;
        else if (magnitude_outranks(magnitude, finding->size))
            *finding = (struct finding){magnitude, i};
        double sign =
            times_power_of_two(copysign(1, entry), exponents ? exponents[i] - steering.top_exponent : 0);
        store_real(column.data, column.type, i * column.stride, steering.to_peaks ? 0 : sign);
    }
    if (steering.to_peaks && column.rows > 0)
        store_real(column.data, column.type, finding->peak * column.stride, 1);
}

void cpu_steer(struct backend *backend, struct matrix vectors, struct steering steering) {
    for (int64_t j = 0; j < vectors.cols && !backend_failed(backend); j++)
        steer_column(matrix_cols(vectors, j, 1), j >= steering.first_weighted ? steering.exponents : NULL,
                     steering, &steering.findings[j]);
}
