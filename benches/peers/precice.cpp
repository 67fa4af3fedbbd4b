// One participant of precice.xml, which lies in the working directory as config.xml.
// Usage: precice a|b POINTS. It prints the median time of writing, advancing and reading.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <precice/precice.hpp>
#include <string>
#include <vector>

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const std::string name = argv[1], mine = "from-" + name, theirs = name == "a" ? "from-b" : "from-a";
    const std::size_t count = std::stoul(argv[2]);
    precice::Participant participant(name, "config.xml", 0, 1);
    std::vector<double> coords, sent(count), received(count), samples;
    for (std::size_t n = 0; n < count; ++n) coords.insert(coords.end(), {double(n % 1000), double(n / 1000)});
    std::vector<precice::VertexID> ids(count);
    participant.setMeshVertices(name, coords, ids);
    participant.initialize();
    while (participant.isCouplingOngoing()) {
        for (std::size_t n = 0; n < count; ++n) sent[n] = double(n + samples.size());
        const auto start = std::chrono::steady_clock::now();
        participant.writeData(name, mine, ids, sent);
        participant.advance(participant.getMaxTimeStepSize());
        participant.readData(name, theirs, ids, 0, received);
        samples.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
        // Nothing is exchanged after the last window.
        if (participant.isCouplingOngoing() && received != sent) {
            std::fprintf(stderr, "wrong values in window %zu\n", samples.size());
            return 1;
        }
    }
    participant.finalize();
    std::sort(samples.begin(), samples.end());
    std::printf("result %s %e\n", name.c_str(), samples[samples.size() / 2]);
}
