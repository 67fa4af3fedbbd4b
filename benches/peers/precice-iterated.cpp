// One participant of precice-iterated.xml, which lies in the working directory as config.xml.
// Usage: precice-iterated a|b POINTS. It solves the problem of benches/src/iterated.rs, and prints
// the mean time and iterations of a window.

#include <chrono>
#include <cmath>
#include <cstdio>
#include <precice/precice.hpp>
#include <string>
#include <vector>

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const std::string name = argv[1], mine = "from-" + name, theirs = name == "a" ? "from-b" : "from-a";
    const std::size_t count = std::stoul(argv[2]);
    precice::Participant participant(name, "config.xml", 0, 1);
    std::vector<double> coords, sent(count), received(count);
    for (std::size_t n = 0; n < count; ++n) coords.insert(coords.end(), {double(n % 1000), double(n / 1000)});
    std::vector<precice::VertexID> ids(count);
    participant.setMeshVertices(name, coords, ids);
    participant.initialize();
    const auto slope = [&](std::size_t n) { return -2.0 * double(n + 1) / double(count); };
    const auto load = [&](std::size_t n, int window) {
        const double off = double(n) / double(count) - 0.05 * window;
        return 1 + 1 / (1 + 50 * off * off);
    };
    int window = 0, iterations = 0;
    const auto start = std::chrono::steady_clock::now();
    while (participant.isCouplingOngoing()) {
        window += participant.requiresWritingCheckpoint();
        participant.readData(name, theirs, ids, 1, received);
        if (name == "a") sent = received;
        else for (std::size_t n = 0; n < count; ++n) sent[n] = slope(n) * received[n] + load(n, window);
        participant.writeData(name, mine, ids, sent);
        participant.advance(1);
        participant.requiresReadingCheckpoint();
        ++iterations;
    }
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    participant.finalize();
    for (std::size_t n = 0; n < count; ++n) {
        if (std::abs(sent[n] - load(n, window) / (1 - slope(n))) > 1e-4) {
            std::fprintf(stderr, "wrong value at point %zu\n", n);
            return 1;
        }
    }
    std::printf("result %s %e\nresult iterations %e\n", name.c_str(), seconds / window, double(iterations) / window);
}
