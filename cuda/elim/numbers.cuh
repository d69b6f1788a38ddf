// Complex numbers, and the operations that let one kernel serve them and the reals.
#pragma once

#include "core/kernels/solve_report.h"
#include "cuda/warp.cuh"

template <typename Real>
struct alignas(2 * sizeof(Real)) Complex {
    Real re, im;

    Complex() = default;
    __host__ __device__ Complex(Real re, Real im = 0) : re(re), im(im) {}

    // As between the reals, but only widening is implicit.
    template <typename Other, std::enable_if_t<(sizeof(Other) < sizeof(Real)), int> = 0>
    __device__ Complex(Complex<Other> z) : re(z.re), im(z.im) {}
    template <typename Other, std::enable_if_t<(sizeof(Other) > sizeof(Real)), int> = 0>
    __device__ explicit Complex(Complex<Other> z)
        : re(static_cast<Real>(z.re)), im(static_cast<Real>(z.im)) {}

    __device__ friend bool operator==(Complex a, Complex b) {
        return a.re == b.re && a.im == b.im;
    }
    __device__ friend bool operator!=(Complex a, Complex b) {
        return !(a == b);
    }
    __device__ friend Complex operator+(Complex a, Complex b) {
        return {a.re + b.re, a.im + b.im};
    }
    __device__ friend Complex operator-(Complex a, Complex b) {
        return {a.re - b.re, a.im - b.im};
    }
    __device__ friend Complex operator*(Complex a, Complex b) {
        return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    }
    __device__ friend Complex operator/(Complex a, Complex b) {
        return quotient_of(a, b);
    }
    __device__ void operator-=(Complex z) {
        *this = *this - z;
    }
    __device__ void operator*=(Complex z) {
        *this = *this * z;
    }
};

template <typename T>
struct NumberTraits {
    using Part = T;
    using Wide = double;
};

template <typename Real>
struct NumberTraits<Complex<Real>> {
    using Part = Real;
    using Wide = Complex<double>;
};

template <typename T>
using Part = typename NumberTraits<T>::Part;

// The same sort of number, in float64.
template <typename T>
using Wide = typename NumberTraits<T>::Wide;

template <typename T>
constexpr bool IS_COMPLEX = !std::is_same<T, Part<T>>::value;

template <typename T>
constexpr int PARTS_OF = IS_COMPLEX<T> ? 2 : 1;

// Calls `visit` with a zero of a real or complex type.
template <typename Visit>
void with_number_type(dtype type, Visit visit) {
    if (type == DTYPE_F32)
        visit(float{});
    else if (type == DTYPE_F64)
        visit(double{});
    else if (type == DTYPE_C64)
        visit(Complex<float>{});
    else
        visit(Complex<double>{});
}

template <typename T>
__device__ inline Wide<T> widen(T x) {
    return x;
}

// The power of two that brings the larger part near 1, so that the parts' squares are in range. Both it and
// its reciprocal are normal numbers.
template <typename Real>
struct Balance {
    static constexpr int FRACTION_BITS = sizeof(Real) == 4 ? FLT_MANT_DIG - 1 : DBL_MANT_DIG - 1;
    static constexpr int BIAS = sizeof(Real) == 4 ? FLT_MAX_EXP - 1 : DBL_MAX_EXP - 1;
    Real factor, reciprocal;

    __device__ explicit Balance(Complex<Real> z) {
        int biased = min(max(max(biased_exponent(z.re), biased_exponent(z.im)), 1), 2 * BIAS - 1);
        factor = from_bits<Real>(static_cast<uint64_t>(2 * BIAS - biased) << FRACTION_BITS);
        reciprocal = from_bits<Real>(static_cast<uint64_t>(biased) << FRACTION_BITS);
    }

    __device__ static int biased_exponent(Real x) {
        return static_cast<int>(bits_of(x) >> FRACTION_BITS) & (2 * BIAS + 1);
    }

    __device__ Complex<Real> operator()(Complex<Real> z) const {
        return {z.re * factor, z.im * factor};
    }
};

// The real part of a·conj(b), rounded in the same way wherever it is used.
template <typename Real>
__device__ inline Real dot(Complex<Real> a, Complex<Real> b) {
    return fma(a.re, b.re, a.im * b.im);
}

// To within a few units in the last place, for a number that is far from the ends of the range.
__device__ inline double near_reciprocal(double x) {
    double rough;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(x));
    double error = fma(-x, rough, 1.0);
    return fma(fma(error, error, error), rough, rough);
}

__device__ inline float near_reciprocal(float x) {
    return __fdividef(1, x);
}

template <typename T>
constexpr Part<T> FARTHEST_DIVISOR = static_cast<Part<T>>(sizeof(Part<T>) == 4 ? 0x1p60 : 0x1p500);

// Division by a number within that factor of 1, with one reciprocal for all dividends and a step of Newton's
// method for each. That makes z/z exactly 1, so that equal rows cancel.
template <typename Real>
struct Divisor {
    Real value, reciprocal;

    __device__ explicit Divisor(Real x) : value(x), reciprocal(near_reciprocal(x)) {}

    __device__ Real divide(Real x) const {
        return fma(fma(-(x * reciprocal), value, x), reciprocal, x * reciprocal);
    }
};

// The imaginary part takes back its product's rounding error.
template <typename Real>
struct Divisor<Complex<Real>> {
    Complex<Real> b;
    Divisor<Real> square;

    __device__ explicit Divisor(Complex<Real> z) : b(z), square(dot(z, z)) {}

    __device__ Complex<Real> divide(Complex<Real> a) const {
        Real cross = a.re * b.im;
        return {square.divide(dot(a, b)), square.divide(fma(a.im, b.re, -cross) - fma(a.re, b.im, -cross))};
    }
};

template <typename Real>
__device__ inline Complex<Real> quotient_of(Complex<Real> a, Complex<Real> b) {
    Balance<Real> balance(b);
    return Divisor<Complex<Real>>(balance(b)).divide(balance(a));
}

template <typename T>
__device__ inline Part<T> *parts_of(T *numbers) {
    return reinterpret_cast<Part<T> *>(numbers);
}

template <typename T>
__device__ inline const Part<T> *parts_of(const T *numbers) {
    return reinterpret_cast<const Part<T> *>(numbers);
}

template <typename T>
__device__ inline T times_real(T x, Part<T> factor) {
    if constexpr (IS_COMPLEX<T>)
        return {x.re * factor, x.im * factor};
    else
        return x * factor;
}

// x -= a·b, in one fused step for each product of parts.
template <typename T, typename A, typename B>
__device__ inline void subtract_product(T &x, A a, B b) {
    if constexpr (IS_COMPLEX<T>)
        x = {x.re - a.re * b.re + a.im * b.im, x.im - a.re * b.im - a.im * b.re};
    else
        x -= a * b;
}

template <typename T, typename A, typename B>
__device__ inline void add_product(T &x, A a, B b) {
    if constexpr (IS_COMPLEX<T>)
        x = {x.re + a.re * b.re - a.im * b.im, x.im + a.re * b.im + a.im * b.re};
    else
        x += a * b;
}

template <typename T>
__device__ inline T conjugate_if(bool wanted, T x) {
    if constexpr (IS_COMPLEX<T>)
        x.im = wanted ? -x.im : x.im;
    return x;
}

// Applies a function of a double to each part.
template <typename T, typename Function>
__device__ inline Wide<T> map_parts(T x, Function function) {
    if constexpr (IS_COMPLEX<T>)
        return {function(x.re), function(x.im)};
    else
        return function(x);
}

template <typename Real>
__device__ inline Complex<double> times_power_of_two(Complex<Real> z, int exponent) {
    return map_parts(z, [&](double x) { return times_power_of_two(x, exponent); });
}

__device__ inline double magnitude_of(double x) {
    return fabs(x);
}

// Of a number that is not subnormal. Unlike sqrt it has no branch, so that several can overlap.
__device__ inline double root_of(double square) {
    double rough;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(square));
    double error = fma(-square * rough, rough, 1.0);
    double reciprocal = fma(fma(0.375, error, 0.5), error * rough, rough);
    double root = square * reciprocal;
    root = fma(fma(-root, root, square), reciprocal / 2, root);
    return isnan(root) ? square : root; // as it is for 0 and Inf
}

__device__ inline double magnitude_of(Complex<float> z) {
    return root_of(dot(widen(z), widen(z)));
}

__device__ inline double magnitude_of(Complex<double> z) {
    Balance<double> balance(z);
    return root_of(dot(balance(z), balance(z))) * balance.reciprocal;
}

// A number with x's magnitude, for the reductions that drop a sign themselves.
template <typename T>
__device__ inline double signed_magnitude(T x) {
    if constexpr (IS_COMPLEX<T>)
        return magnitude_of(x);
    else
        return x;
}

// |re| + |im|, which is cheaper than the magnitude, and at most √2 times as large.
template <typename T>
__device__ inline Part<T> rough_magnitude(T x) {
    if constexpr (IS_COMPLEX<T>)
        return fabs(x.re) + fabs(x.im);
    else
        return fabs(x);
}

__device__ inline double sign_of(double x) {
    return copysign(1.0, x);
}

// 1 for a number that has no direction.
__device__ inline Complex<double> sign_of(Complex<double> z) {
    z = Balance<double>(z)(z);
    double length = root_of(dot(z, z));
    return length > 0 && isfinite(length) ? Complex<double>{z.re / length, z.im / length} : 1;
}

// The same to a few units in the last place, given the magnitude.
template <typename T>
__device__ inline T near_sign(T x, double magnitude) {
    if constexpr (IS_COMPLEX<T>)
        return magnitude > 0x1p-1000 && magnitude < 0x1p1000 ? times_real(x, near_reciprocal(magnitude)) : 1;
    else
        return sign_of(x);
}

// A determinant's sign is counted from its negative pivots, or turned by the product of its complex ones'
// signs.
template <typename T>
__device__ inline bool is_negative(T x) {
    if constexpr (IS_COMPLEX<T>)
        return false;
    else
        return x < 0;
}

__device__ inline void turn_sign(solve_report &report, Complex<double> turn) {
    turn = sign_of(turn);
    report.det_sign_imag = report.det_sign == 0 ? 0 : report.det_sign * turn.im;
    report.det_sign = report.det_sign == 0 ? 0 : report.det_sign * turn.re;
}

template <typename T>
__device__ inline T blank_number() {
    if constexpr (IS_COMPLEX<T>)
        return {blank_number<Part<T>>(), blank_number<Part<T>>()};
    else
        return from_bits<T>(UINT64_MAX);
}

// load_real and store_real, for either sort of number.
template <typename T>
__device__ inline T load_number(const void *data, dtype type, int64_t index) {
    if constexpr (IS_COMPLEX<T>)
        return type == DTYPE_C64 ? widen(static_cast<const Complex<float> *>(data)[index])
                                 : static_cast<const T *>(data)[index];
    else
        return load_real(data, type, index);
}

template <typename T>
__device__ inline void store_number(void *data, dtype type, int64_t index, T value) {
    if constexpr (!IS_COMPLEX<T>)
        store_real(data, type, index, value);
    else if (type == DTYPE_C64)
        static_cast<Complex<float> *>(data)[index] = static_cast<Complex<float>>(value);
    else
        static_cast<T *>(data)[index] = value;
}

// The value that `lane` has, within each aligned group of LANES lanes. The whole warp calls these.
template <int LANES = WARP, typename T>
__device__ inline T of_lane(T value, int lane) {
    if constexpr (IS_COMPLEX<T>)
        return {of_lane<LANES>(value.re, lane), of_lane<LANES>(value.im, lane)};
    else
        return __shfl_sync(ALL_LANES, value, lane, LANES);
}

template <int LANES, typename Real>
__device__ inline Complex<Real> group_sum(Complex<Real> z) {
    return {group_sum<LANES>(z.re), group_sum<LANES>(z.im)};
}

template <int LANES>
__device__ inline Complex<double> group_product(Complex<double> z) {
#pragma unroll
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        z *= of_lane(z, lane_id() ^ distance);
    return z;
}
