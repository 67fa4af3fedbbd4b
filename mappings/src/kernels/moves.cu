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
    // `width` is how many adjacent values its rows and strides always hold a multiple of.
    int depth, negates, is_tiled, width;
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

// The distances of a unit from the start of its move, and its steps along the first two loops.
struct Distance {
    int source, target;
    unsigned steps[2];
};

template <int DEPTH>
__forceinline__ Distance distance(const Shape& shape, unsigned unit) {
    Distance found = {};
#pragma unroll
    for (int level = 0; level < DEPTH; level++) {
        const Loop& loop = shape.loops[level];
        const int step = level + 1 < DEPTH ? loop.along.split(unit) : unit;
        found.source += step * loop.from, found.target += step * loop.to;
        if (level < 2) found.steps[level] = step;
    }
    return found;
}

struct Starts {
    const From* source;
    To* target;
};

__forceinline__ Starts starts(const Replay& all, unsigned move) {
    const longlong2 ends = __ldg((const longlong2*)(all.moves + move));
    return {address<const From>(all.from, ends.x), address<To>(all.to, ends.y)};
}

// A task within one move, in units of `In`: a value, or a pack of them that is copied as it is.
// All loads of a thread are under way before its first store.
template <int DEPTH, class In, class Store>
__forceinline__ void within_move(const Shape& shape, const Task& task, Starts first, Store store) {
    constexpr int WIDTH = sizeof(In) / sizeof(From), TURNS = EACH / WIDTH;
    In values[TURNS];
    int targets[TURNS];
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
        const unsigned n = (turn * THREADS + threadIdx.x) * WIDTH;
        const Distance found = distance<DEPTH>(shape, task.first + n);
        if (n < task.count) values[turn] = *(const In*)(first.source + found.source);
        targets[turn] = found.target;
    }
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
        if ((turn * THREADS + threadIdx.x) * WIDTH < task.count) store(values[turn], first.target + targets[turn]);
    }
}

// A task of several small moves.
template <int DEPTH>
__forceinline__ void across_moves(const Replay& all, const Shape& shape, const Task& task, const Rule& rule) {
    From values[EACH];
    To* targets[EACH];
#pragma unroll
    for (int turn = 0; turn < EACH; turn++) {
        unsigned move = task.first + min(turn * THREADS + threadIdx.x, task.count - 1);
        const Distance found = distance<DEPTH>(shape, shape.units.split(move));
        const Starts first = starts(all, task.move + move);
        values[turn] = first.source[found.source], targets[turn] = first.target + found.target;
    }
#pragma unroll
    for (int turn = 0; turn < EACH; turn++) {
        if (turn * THREADS + threadIdx.x < task.count) rule.apply(values[turn], targets[turn]);
    }
}

template <int DEPTH>
__forceinline__ void plain(const Replay& all, const Shape& shape, const Task& task, const Rule& rule) {
    if (task.first + task.count > shape.units.count) return across_moves<DEPTH>(all, shape, task, rule);
    const Starts first = starts(all, task.move);
    if constexpr (Same<From, To>::value && !ADDS) {
        struct __align__(sizeof(From) > 1 ? 16 : 8) Pack {
            int2 words[sizeof(From) > 1 ? 2 : 1];
        };
        constexpr int WIDTH = sizeof(Pack) / sizeof(From);
        const bool is_aligned = ((size_t)first.source | (size_t)first.target) % sizeof(Pack) == 0;
        if (rule.is_plain && is_aligned && (shape.width | task.first | task.count) % WIDTH == 0) {
            return within_move<DEPTH, Pack>(shape, task, first, [](Pack values, To* target) { *(Pack*)target = values; });
        }
    }
    within_move<DEPTH, From>(shape, task, first, [&](From value, To* target) { rule.apply(value, target); });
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
        unsigned move = task.first + min(tile, task.count - 1);
        const Distance found = distance<6>(shape, shape.units.split(move));
        const Starts first = starts(all, task.move + move);
        const From* const source = first.source + found.source;
        targets[tile] = first.target + found.target;
        left[tile][0] = tile < task.count ? written.along.count - TILE * found.steps[0] : 0;
        left[tile][1] = read.along.count - TILE * found.steps[1];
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

extern "C" __global__ void __launch_bounds__(THREADS, 5) run(const Replay all) {
    const uint4 words = __ldg((const uint4*)all.tasks + blockIdx.x);
    const Task task = {words.x, words.y, words.z, words.w};
    const Shape& shape = all.shapes[task.shape];
    const double scale = shape.negates ? -all.scale : all.scale;
    // Adding -0 changes no value, where adding +0 would lose the sign of a zero.
    const Rule rule = {scale, all.offset == 0 ? -0.0 : all.offset, scale == 1 && all.offset == 0};
    if (shape.is_tiled) tiled(all, shape, task, rule);
    else if (shape.depth <= 2) plain<2>(all, shape, task, rule);
    else if (shape.depth == 3) plain<3>(all, shape, task, rule);
    else if (shape.depth == 4) plain<4>(all, shape, task, rule);
    else plain<6>(all, shape, task, rule);
}
