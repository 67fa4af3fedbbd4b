// The frame round a user's body: the items of each thread, checked views, and reductions.
#ifndef SEAMLINE_BLOCKS
#define SEAMLINE_BLOCKS
#endif

// NVRTC has no headers, so these stand in for the most used parts of math.h and stdint.h.
#define M_PI 3.14159265358979323846
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
typedef long long int64_t;
typedef unsigned long long uint64_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef unsigned char uint8_t;

namespace seamline {

// Some items of one tile, in the order of their indices.
struct Task {
    int lo[3];
    // The first item's distance from `lo`, along i and j.
    unsigned first[2];
    unsigned count;
    Divisor along[2];
    int patch, zone, part, unused;
};

struct Frame {
    const Task* tasks;
    int4* fault;
    long long* totals;
    unsigned long long* tally;
    long long kernel;
};

template <int EACH, class Body>
__forceinline__ void each_item(const Task& task, Body body) {
    const auto visit = [&](unsigned n) {
        n += task.first[0];
        const int i = task.along[0].split(n);
        n += task.first[1];
        const int j = task.along[1].split(n);
        body(task.lo[0] + i, task.lo[1] + j, task.lo[2] + (int)n);
    };
    if (task.count == EACH * THREADS) {
#pragma unroll(EACH > 4 ? 8 : 4)
        for (int turn = 0; turn < EACH; turn++) visit(turn * THREADS + threadIdx.x);
    } else {
#pragma unroll(EACH > 4 ? 4 : 1)
        for (unsigned n = threadIdx.x; n < task.count; n += THREADS) visit(n);
    }
}

template <class Index>
__forceinline__ int whole(Index index) {
    static_assert(!Same<Index, double>::value && !Same<Index, float>::value, "an index is an integer");
    return index;
}

// One array of a field, by the grid's own indices and then those of EXTRAS extra axes.
// With HAS_OWN, it holds every item that the loop visits. With MAY_RACE, other threads write all
// but its own item and the G0, G1 and G2 layers of ghosts.
template <class T, bool WRITES, bool HAS_OWN, bool MAY_RACE, class Offset, int DIM, int EXTRAS, int E0, int E1, int E2, int G0, int G1, int G2>
class Field {
    T* first;
    Offset strides[6];
    int lo[3], own[3];
    unsigned extents[3];
    int4* fault;
    int code;

    template <bool CHECKS_RACE>
    __forceinline__ decltype(auto) value(const int (&at)[6]) const {
        constexpr unsigned extras[3] = {E0, E1, E2}, ghosts[3] = {G0, G1, G2};
        Offset offset = 0;
        bool is_outside = false, lacks_component = false, is_other = false, is_valid = true;
#pragma unroll
        for (int n = 0; n < DIM; n++) {
            // The compiler sees which indices are the item's own, and drops their checks.
            is_outside |= !(HAS_OWN && at[n] == own[n]) && unsigned(at[n] - lo[n]) >= extents[n];
            is_other |= at[n] != own[n];
            is_valid &= at[n] - lo[n] - ghosts[n] < extents[n] - 2 * ghosts[n];
            offset += (at[n] - lo[n]) * strides[n];
        }
#pragma unroll
        for (int n = 0; n < EXTRAS; n++) {
            lacks_component |= unsigned(at[3 + n]) >= extras[n];
            offset += at[3 + n] * strides[3 + n];
        }
        const bool strays = is_outside || lacks_component || (CHECKS_RACE && is_other && is_valid);
        if (strays) *fault = make_int4(code + (is_outside ? 0 : lacks_component ? 1 : 2), at[0], at[1], at[2]);
        T* const place = first + (strays ? 0 : offset);
        if constexpr (WRITES) {
            return *place;
        } else {
            return T(__ldg(place));
        }
    }

    template <bool CHECKS_RACE, class... Indices>
    __forceinline__ decltype(auto) item(Indices... indices) const {
        static_assert(sizeof...(indices) == DIM + EXTRAS, "a field takes one index for each axis of its grid, and then one for each extra axis");
        const int given[] = {whole(indices)..., 0};
        int at[6] = {};
#pragma unroll
        for (int n = 0; n < (int)sizeof...(indices); n++) at[n < DIM ? n : (3 + n - DIM) % 6] = given[n];
        return value<CHECKS_RACE>(at);
    }

public:
    static constexpr int components = E0 * E1 * E2;

    // The handle sees the storage's extra axes from `starts` on, and in the order `axes`.
    __forceinline__ Field(const Array* __restrict__ array, const int (&starts)[3], const int (&axes)[3], int4* fault, int code)
        : first((T*)array->first), fault(fault), code(code) {
#pragma unroll
        for (int n = 0; n < 3; n++) {
            first += starts[n] * array->strides[3 + n];
            strides[n] = array->strides[n], strides[3 + n] = array->strides[3 + axes[n]];
            lo[n] = array->lo[n], extents[n] = array->extents[n];
        }
    }

    __forceinline__ void visit(int i, int j, int k) { own[0] = i, own[1] = j, own[2] = k; }

    template <class... Indices>
    __forceinline__ decltype(auto) operator()(Indices... indices) const {
        return item<MAY_RACE>(indices...);
    }

    // The same, for a body that keeps its threads from racing.
    template <class... Indices>
    __forceinline__ decltype(auto) any(Indices... indices) const {
        return item<false>(indices...);
    }

    // The value at an index, with its extra axes taken as one, whatever the number of axes.
    template <class I, class J, class K, class C>
    __forceinline__ decltype(auto) flat(I i, J j, K k, C component) const {
        const int c = whole(component);
        return value<MAY_RACE>({whole(i), whole(j), whole(k), c % E0, c / E0 % E1, c / E0 / E1});
    }
};

// An exact sum has these digits, and then the counts of the two infinities.
constexpr int DIGITS = 68;

constexpr int WARPS = THREADS / 32;

// A block combines its threads' results in an order that never changes: first within each warp,
template <class Result>
__forceinline__ void over_warp(Result result, double (&warps)[WARPS]) {
    double value = result.total();
    for (int step = 16; step > 0; step /= 2) value = Result::merge(value, __shfl_down_sync(~0u, value, step));
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
}

// and then, after a barrier, on one thread for each result, which adds it to the tally.
template <class Result>
__forceinline__ void over_block(int number, const double (&warps)[WARPS], unsigned long long* tally) {
    if (threadIdx.x != number % WARPS * 32) return;
    double value = warps[0];
    for (int warp = 1; warp < WARPS; warp++) value = Result::merge(value, warps[warp]);
    Result::publish(value, tally);
}

class Sum {
    double value = 0;

public:
    __forceinline__ void add(double term) { value += term; }
    __forceinline__ double total() const { return value; }
    __forceinline__ static double merge(double a, double b) { return a + b; }

    // Blocks add without rounding, as tiles do on the host, so their order cannot matter.
    __forceinline__ static void publish(double value, unsigned long long* sum) {
        const unsigned long long bits = __double_as_longlong(value), fraction = bits << 12 >> 12;
        const int exponent = bits >> 52 & 0x7ff, position = max(exponent - 1, 0), shift = position % 32;
        if (exponent == 0x7ff) {
            atomicAdd(sum + DIGITS, !(value < 0));
            atomicAdd(sum + DIGITS + 1, !(value > 0));
            return;
        }
        const unsigned long long mantissa = fraction | (unsigned long long)(exponent > 0) << 52;
        const unsigned long long low = mantissa << shift, high = mantissa >> 1 >> (63 - shift);
        const unsigned long long digits[3] = {low & ~0u, low >> 32, high};
        for (int n = 0; n < 3; n++) atomicAdd(sum + position / 32 + n, value < 0 ? -digits[n] : digits[n]);
    }
};

// A maximum, or with a SIGN of -1 a minimum. It is NaN if any term is.
template <int SIGN>
class Extreme {
    double value = __longlong_as_double(SIGN > 0 ? 0xfff0000000000000 : 0x7ff0000000000000);
    bool has_nan = false;

public:
    __forceinline__ void add(double term) {
        value = (SIGN > 0 ? term > value : term < value) ? term : value;
        has_nan |= term != term;
    }
    __forceinline__ double total() const { return has_nan ? __longlong_as_double(0x7ff8000000000000) : value; }
    __forceinline__ static double merge(double a, double b) { return (SIGN > 0 ? b > a : b < a) || b != b ? b : a; }

    // The key is in the order of the floats, and above 0, which is where a tally starts.
    __forceinline__ static void publish(double value, unsigned long long* peak) {
        const long long bits = __double_as_longlong(SIGN * value);
        atomicMax(peak, value != value ? ~0ull : bits ^ (bits >> 63 | 1ull << 63));
    }
};

// The last block to finish hands the tally to the host, and clears it for the next reduction.
__forceinline__ void hand_over(const Frame& frame, int words) {
    __shared__ bool is_last;
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        is_last = atomicInc((unsigned*)(frame.tally + words), gridDim.x - 1) == gridDim.x - 1;
    }
    __syncthreads();
    for (int n = threadIdx.x; is_last && n < words; n += THREADS) frame.totals[n] = atomicExch(frame.tally + n, 0);
}

}  // namespace seamline
