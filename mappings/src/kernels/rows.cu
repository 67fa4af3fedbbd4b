// Applies sparse rows: a warp for each slice and a thread for each row, which adds its terms in the
// order in which the CPU adds them. The nth entries of a slice's rows lie side by side.
using namespace seamline;

constexpr unsigned NONE = 0xffffffffu;
// The entries of a row that are fetched before any is used.
constexpr int BATCH = 4;

struct __align__(16) Slice {
    long long entry, offset;
    // From row to row, and along the extra axes.
    int strides[4];
    unsigned base, len, width, unused;
};

struct Rows {
    const Slice* slices;
    const unsigned* columns;
    const double* weights;
    const Value* halo;
    const double* fractions;
    Table target;
    long long count, halo_len, extras[3];
};

void apply(const Rows& all, const Slice& slice, unsigned lane, const Value* __restrict__ values, Value* target) {
    const unsigned* __restrict__ columns = all.columns + slice.entry + lane;
    const double* __restrict__ weights = all.weights + slice.entry + lane;
    double sum = 0, whole = 0;
    Value plain = 0;
    for (unsigned first = 0; first < slice.width; first += BATCH) {
        unsigned column[BATCH];
        double weight[BATCH];
        Value value[BATCH];
#pragma unroll
        for (int n = 0; n < BATCH; n++) {
            const bool exists = first + n < slice.width;
            const long long entry = (long long)(first + n) * slice.len;
            column[n] = exists ? __ldg(columns + entry) : NONE;
            weight[n] = WEIGHTS && exists ? __ldg(weights + entry) : 1.0;
        }
#pragma unroll
        for (int n = 0; n < BATCH; n++) {
            value[n] = column[n] == NONE ? Value(0) : __ldg(values + column[n]);
            if (FRACTIONS && column[n] != NONE) weight[n] *= __ldg(all.fractions + column[n]);
        }
#pragma unroll
        for (int n = 0; n < BATCH; n++) {
            if (column[n] == NONE || (FRACTIONS && weight[n] == 0)) continue;
            sum += weight[n] * (double)value[n];
            whole += weight[n];
            plain = first + n == 0 ? value[n] : plus(plain, value[n]);
        }
    }
    if (!FRACTIONS) *target = WEIGHTS ? Value(sum) : plain;
    else if (whole != 0) *target = Value(sum / whole);
}

extern "C" __global__ void run(const Rows all) {
    const unsigned lane = threadIdx.x % 32;
    const long long number = ((long long)blockIdx.x * THREADS + threadIdx.x) / 32;
    if (number >= all.count) return;
    const Slice slice = all.slices[number];
    if (lane >= slice.len) return;
    Value* const first = all.target.base<Value>(slice.base) + slice.offset + (long long)lane * slice.strides[0];
    const Value* values = all.halo;
    for (long long c = 0; c < all.extras[2]; c++) {
        for (long long b = 0; b < all.extras[1]; b++) {
            for (long long a = 0; a < all.extras[0]; a++, values += all.halo_len) {
                apply(all, slice, lane, values, first + a * slice.strides[1] + b * slice.strides[2] + c * slice.strides[3]);
            }
        }
    }
}
