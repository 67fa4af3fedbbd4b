// Copies every array of one storage into the same array of another, whatever their strides.
struct Mirror {
    const seamline::Array *from, *to;
    long long arrays, extras[3];
};

extern "C" __global__ void run(const Mirror mirror) {
    for (long long array = blockIdx.y; array < mirror.arrays; array += gridDim.y) {
        const seamline::Array from = mirror.from[array], to = mirror.to[array];
        long long counts[6], values = 1;
        for (int axis = 0; axis < 6; axis++) values *= counts[axis] = axis < 3 ? from.extents[axis] : mirror.extras[axis - 3];
        for (long long n = blockIdx.x * seamline::THREADS + threadIdx.x; n < values; n += gridDim.x * seamline::THREADS) {
            long long rest = n, source = 0, target = 0;
            for (int axis = 0; axis < 6; rest /= counts[axis++]) {
                source += rest % counts[axis] * from.strides[axis];
                target += rest % counts[axis] * to.strides[axis];
            }
            ((Value*)to.first)[target] = ((const Value*)from.first)[source];
        }
    }
}
