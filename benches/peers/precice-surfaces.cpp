// One participant of precice-surfaces.xml, which lies in the working directory as config.xml.
// Usage: precice-surfaces a|b SIDE bare|triangles. It reports what src/surfaces/solver.rs does.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <numbers>
#include <precice/precice.hpp>
#include <string>
#include <vector>

using Clock = std::chrono::steady_clock;
using std::numbers::pi;

static double since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

static double franke(double x, double y, double z) {
    const auto square = [](double value) { return value * value; };
    x *= 9, y *= 9, z *= 9;
    return 0.75 * std::exp(-(square(x - 2) + square(y - 2) + square(z - 2)) / 4) +
           0.75 * std::exp(-square(x + 1) / 49 - (y + 1) / 10 - (z + 1) / 10) +
           0.5 * std::exp(-(square(x - 7) + square(y - 3) + square(z - 5)) / 4) -
           0.2 * std::exp(-square(x - 4) - square(y - 7) - square(z - 5));
}

static double peak_bytes() {
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word;)
        if (double kib; word == "VmHWM:" && status >> kib) return 1024 * kib;
    return NAN;
}

int main(int argc, char** argv) {
    if (argc != 4) return 2;
    const std::string name = argv[1], mine = "from-" + name, theirs = name == "a" ? "from-b" : "from-a";
    const int side = std::stoi(argv[2]), count = side * side;
    const double warp = name == "b" ? 0.3 / (2 * pi) : 0;
    std::vector<double> coords(3 * count), exact(count), sent(count), received(count), samples;
    for (int n = 0; n < count; ++n) {
        const double u = n % side / (side - 1.0), v = n / side / (side - 1.0);
        const double x = u + warp * std::sin(2 * pi * u), y = v - warp * std::sin(2 * pi * v);
        const double z = 0.5 + 0.25 * std::sin(pi * x) * std::cos(pi * y);
        coords[3 * n] = x, coords[3 * n + 1] = y, coords[3 * n + 2] = z, exact[n] = franke(x, y, z);
    }
    // Vertices are numbered as they are given, which is checked below.
    std::vector<precice::VertexID> ids(count), triangles;
    if (std::string(argv[3]) == "triangles") {
        triangles.reserve(6 * count);
        for (int n = 0; n < count - side; ++n)
            if (n % side < side - 1)
                triangles.insert(triangles.end(), {n, n + 1, n + side + 1, n, n + side, n + side + 1});
    }

    precice::Participant participant(name, "config.xml", 0, 1);
    const auto begin = Clock::now();
    participant.setMeshVertices(name, coords, ids);
    if (!triangles.empty()) participant.setMeshTriangles(name, triangles);
    coords = std::vector<double>(), triangles = std::vector<precice::VertexID>();
    participant.initialize();
    const double setup = since(begin);
    if (ids.front() != 0 || ids.back() != count - 1) return 1;

    double error = 0;
    while (participant.isCouplingOngoing()) {
        const double factor = 1.0 + double(samples.size());
        for (int n = 0; n < count; ++n) sent[n] = factor * exact[n];
        const auto start = Clock::now();
        participant.writeData(name, mine, ids, sent);
        participant.advance(participant.getMaxTimeStepSize());
        participant.readData(name, theirs, ids, 0, received);
        samples.push_back(since(start));
        double wrong = 0, whole = 0;
        for (int n = 0; n < count; ++n) wrong += std::pow(received[n] - sent[n], 2), whole += sent[n] * sent[n];
        // Nothing is exchanged after the last window.
        if (participant.isCouplingOngoing()) error = std::max(error, std::sqrt(wrong / whole));
    }
    participant.finalize();
    std::sort(samples.begin(), samples.end());
    const auto report = [&](const char* what, double value) { std::printf("result %s.%s.0 %e\n", what, name.c_str(), value); };
    report("setup", setup);
    report("window", samples[samples.size() / 2]);
    report("memory", peak_bytes());
    report("error", error);
}
