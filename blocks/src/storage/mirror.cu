// Copies every array of one storage into the same array of another, whatever their strides.
// Given `sums`, it copies nothing, and adds a checksum of each array to those.
struct Mirror {
    const seamline::Array *from, *to;
    unsigned long long* sums;
    long long arrays, extras[3];
};

// Every bit of the result depends on every bit of a value and on its position.
unsigned long long hash(Value value, unsigned long long position) {
    unsigned long long bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits += (position + 1) * 0x9e3779b97f4a7c15ull;
    for (int round = 0; round < 2; round++) bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93ull;
    return bits ^ bits >> 32;
}

extern "C" __global__ void run(const Mirror mirror) {
    for (long long array = blockIdx.y; array < mirror.arrays; array += gridDim.y) {
        const seamline::Array from = mirror.from[array], to = mirror.to[array];
        long long counts[6], values = 1;
        unsigned long long sum = 0;
        for (int axis = 0; axis < 6; axis++) values *= counts[axis] = axis < 3 ? from.extents[axis] : mirror.extras[axis - 3];
        for (long long n = blockIdx.x * seamline::THREADS + threadIdx.x; n < values; n += gridDim.x * seamline::THREADS) {
            long long rest = n, source = 0, target = 0;
            for (int axis = 0; axis < 6; rest /= counts[axis++]) {
                source += rest % counts[axis] * from.strides[axis];
                target += rest % counts[axis] * to.strides[axis];
            }
            const Value value = ((const Value*)from.first)[source];
            if (mirror.sums) {
                sum += hash(value, n);
            } else {
                ((Value*)to.first)[target] = value;
            }
        }
        if (!mirror.sums) continue;
        for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
        if (threadIdx.x % 32 == 0) atomicAdd(mirror.sums + array, sum);
    }
}
