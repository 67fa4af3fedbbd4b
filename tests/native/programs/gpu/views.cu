// Views on the device, passed by value to a solver's own kernels. This one needs nvcc.

#include <seamline.hpp>

#include "../check.h"

__global__ void mark(seamline::View<double> u) {
    const int i = u.lo(0) + threadIdx.x, j = u.lo(1) + threadIdx.y;
    if (i <= u.hi(0) && j <= u.hi(1)) u(i, j, 0, 1) = i + 100 * j;
}

__global__ void negate(seamline_view u) {
    const int i = u.valid.lo[0] + threadIdx.x, j = u.valid.lo[1] + threadIdx.y;
    if (i > u.valid.hi[0] || j > u.valid.hi[1]) return;
    SEAMLINE_AT(double, u, i, j, 0, 0) = -SEAMLINE_AT(double, u, i, j, 0, 1);
}

int main() {
    return seamline::run([](seamline::Block &block) {
        cudaStream_t stream;
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
        block.set_stream(stream);
        const auto grid = block.grid({20, 13}).max_patch(8).build();
        const auto u = block.field("u", grid).ghosts(1).components(2).on(seamline::Side::device).allocate<double>();
        for (const auto patch : u.write(seamline::Side::device)) {
            mark<<<1, dim3(8, 8), 0, stream>>>(patch);
            negate<<<1, dim3(8, 8), 0, stream>>>(patch.raw());
        }
        int items = 0;
        for (const auto patch : u.read()) {
            for (const auto at : patch.valid()) {
                items += patch(at, 1) == at[0] + 100 * at[1] && patch(at, 0) == -patch(at, 1);
            }
        }
        CHECK(items == 20 * 13);
        for (block.start(); block.running();) block.advance(block.max_dt());
    });
}
