// Replays a program: each block takes one task, a stretch of the moves that share one shape.
// `From` and `To` are the types at the two ends, and ADDS says whether the target grows.
using namespace seamline;

constexpr int EACH = 8, TILE = 32, ROWS = THREADS / TILE, TILES = EACH * THREADS / (TILE * TILE);

struct Loop {
    Divisor along;
    int from, to;
};

// A plain shape's loops run over values, the one with the least stride in the target first.
// A tiled shape's run over tiles, of which the first two loops say how they lie in a plane.
struct Shape {
    Loop loops[6];
    Divisor units;
    int depth, negates, is_tiled, unused;
    // For tiles: the values along the target's rows, and along the source's.
    Loop rows[2];
};

struct Task {
    unsigned shape, move, first, count;
};

// Each end is a base above an offset of 40 bits with its sign.
struct __align__(16) Move {
    long long from, to;
};

struct Replay {
    const Task* tasks;
    const Shape* shapes;
    const Move* moves;
    Table from, to;
    double scale, offset;
};

// The new value of a target, with the very operations of the CPU's rules.
struct Rule {
    double scale, offset;
    bool is_plain;

    __forceinline__ void apply(From value, To* target) const {
        constexpr bool is_float = Same<To, double>::value || Same<To, float>::value;
        if (Same<From, To>::value && is_plain) {
            if constexpr (!ADDS) *target = value;
            else if constexpr (is_float) *target = *target + (To)value;
            else *target = To((unsigned long long)*target + (unsigned long long)value);
        } else if constexpr (ADDS) {
            *target = To(*target + scale * value);
        } else if constexpr (is_float) {
            *target = To(scale * value + offset);
        } else {
            *target = To(-(unsigned long long)value);
        }
    }
};

template <class T>
__forceinline__ T* address(const Table& table, long long end) {
    return table.base<T>((unsigned long long)end >> 40) + (end << 24 >> 24);
}

// Where a unit of a task lies. `steps` gets its position along the first two loops.
template <int DEPTH>
__forceinline__ void locate(const Replay& all, const Shape& shape, const Task& task, unsigned n,
                            const From*& from, To*& to, unsigned (&steps)[2]) {
    unsigned move = task.first + n, rest = shape.units.split(move);
    const longlong2 ends = __ldg((const longlong2*)(all.moves + task.move + move));
    int source = 0, target = 0;
#pragma unroll
    for (int level = 0; level < DEPTH; level++) {
        const Loop& loop = shape.loops[level];
        const int step = level + 1 < DEPTH ? loop.along.split(rest) : rest;
        source += step * loop.from, target += step * loop.to;
        if (level < 2) steps[level] = step;
    }
    from = address<const From>(all.from, ends.x) + source;
    to = address<To>(all.to, ends.y) + target;
}

// All loads of a thread are under way before its first store.
template <int DEPTH>
__forceinline__ void plain(const Replay& all, const Shape& shape, const Task& task, const Rule& rule) {
    From values[EACH];
    To* targets[EACH];
#pragma unroll
    for (int turn = 0; turn < EACH; turn++) {
        const From* source;
        unsigned steps[2];
        locate<DEPTH>(all, shape, task, min(turn * THREADS + threadIdx.x, task.count - 1), source, targets[turn], steps);
        values[turn] = *source;
    }
#pragma unroll
    for (int turn = 0; turn < EACH; turn++) {
        if (turn * THREADS + threadIdx.x < task.count) rule.apply(values[turn], targets[turn]);
    }
}

// Tiles are read along the source's rows and written along the target's.
__forceinline__ void tiled(const Replay& all, const Shape& shape, const Task& task, const Rule& rule) {
    __shared__ From tiles[TILES][TILE][TILE + 1];
    const int lane = threadIdx.x % TILE, row = threadIdx.x / TILE;
    const Loop written = shape.rows[0], read = shape.rows[1];
    From values[TILES][TILE / ROWS];
    To* targets[TILES];
    int left[TILES][2];
#pragma unroll
    for (int tile = 0; tile < TILES; tile++) {
        const From* source;
        unsigned steps[2];
        locate<6>(all, shape, task, min(tile, task.count - 1), source, targets[tile], steps);
        left[tile][0] = tile < task.count ? written.along.count - TILE * steps[0] : 0;
        left[tile][1] = read.along.count - TILE * steps[1];
#pragma unroll
        for (int turn = 0; turn < TILE / ROWS; turn++) {
            const int across = row + turn * ROWS;
            const bool is_inside = across < left[tile][0] && lane < left[tile][1];
            values[tile][turn] = is_inside ? source[across * written.from + lane * read.from] : From();
        }
    }
#pragma unroll
    for (int tile = 0; tile < TILES; tile++) {
#pragma unroll
        for (int turn = 0; turn < TILE / ROWS; turn++) tiles[tile][row + turn * ROWS][lane] = values[tile][turn];
    }
    __syncthreads();
#pragma unroll
    for (int tile = 0; tile < TILES; tile++) {
#pragma unroll
        for (int turn = 0; turn < TILE / ROWS; turn++) {
            const int across = row + turn * ROWS;
            if (lane < left[tile][0] && across < left[tile][1]) {
                rule.apply(tiles[tile][lane][across], targets[tile] + (lane * written.to + across * read.to));
            }
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, 4) run(const Replay all) {
    const uint4 words = __ldg((const uint4*)all.tasks + blockIdx.x);
    const Task task = {words.x, words.y, words.z, words.w};
    const Shape& shape = all.shapes[task.shape];
    const double scale = shape.negates ? -all.scale : all.scale;
    // Adding -0 changes no value, where adding +0 would lose the sign of a zero.
    const Rule rule = {scale, all.offset == 0 ? -0.0 : all.offset, scale == 1 && all.offset == 0};
    if (shape.is_tiled) tiled(all, shape, task, rule);
    else if (shape.depth <= 1) plain<1>(all, shape, task, rule);
    else if (shape.depth == 2) plain<2>(all, shape, task, rule);
    else if (shape.depth == 3) plain<3>(all, shape, task, rule);
    else plain<6>(all, shape, task, rule);
}
