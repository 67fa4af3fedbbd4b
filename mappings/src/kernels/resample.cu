// Gives each target the value of the coarser cell over it, or the mean or the sum of the finer cells
// under it, taken in the order in which the CPU takes them.
using namespace seamline;

struct Landing {
    // From the base, and from there along the six axes: of the buffer, and of the target.
    long long offsets[2], strides[2][6];
    long long base, counts[6];
    // How many targets before the first lie under the same coarser cell.
    long long phases[3];
};

struct Resample {
    const Landing* landings;
    Table buffer, target;
    long long count, sums;
    // Along each axis: the cells under a target, and the targets over a cell.
    long long widths[3], repeats[3];
};

extern "C" __global__ void run(const Resample all) {
    const long long cells = all.widths[0] * all.widths[1] * all.widths[2];
    for (long long number = blockIdx.y; number < all.count; number += gridDim.y) {
        const Landing& landing = all.landings[number];
        const long long* const strides = landing.strides[0];
        long long values = 1;
        for (int axis = 0; axis < 6; axis++) values *= landing.counts[axis];
        for (long long n = blockIdx.x * THREADS + threadIdx.x; n < values; n += gridDim.x * THREADS) {
            const Value* first = all.buffer.base<const Value>(0) + landing.offsets[0];
            Value* target = all.target.base<Value>(landing.base) + landing.offsets[1];
            long long rest = n;
#pragma unroll
            for (int axis = 0; axis < 6; axis++) {
                const long long step = rest % landing.counts[axis];
                rest /= landing.counts[axis];
                target += step * landing.strides[1][axis];
                first += strides[axis] * (axis < 3 ? (step + landing.phases[axis % 3]) / all.repeats[axis % 3] * all.widths[axis % 3] : step);
            }
            Value sum = *first;
            for (int k = 0; k < all.widths[2]; k++) {
                for (int j = 0; j < all.widths[1]; j++) {
                    for (int i = j + k == 0; i < all.widths[0]; i++) sum = plus(sum, first[i * strides[0] + j * strides[1] + k * strides[2]]);
                }
            }
            *target = all.sums || cells == 1 ? sum : Value((double)sum / (double)cells);
        }
    }
}
