// Times AMReX's particles on one rank and one thread, on the workload of benches/src/particles.rs.
// The container is pure struct-of-arrays, and the kernel is written out with plain additions.

#include "amrex.hpp"

#include <AMReX_MultiFab.H>
#include <AMReX_ParticleMesh.H>
#include <AMReX_Particles.H>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

using namespace amrex;

namespace {

constexpr int cells = 128, patch = 32, per_cell = 2, rounds = 15, weight = 3;
// A step of up to this many cells along each axis takes 5% of the particles out of their patch.
constexpr double reach = 1.085;

using Container = ParticleContainerPureSoA<7, 0>;

void deposit(const Container& particles, MultiFab& field) {
    using Tile = Container::ParticleTileType::ConstParticleTileDataType;
    using Reals = GpuArray<Real, 3>;
    ParticleToMesh(particles, field, 0, [](const Tile& tile, int n, const Array4<Real>& values,
                                           const Reals& lower, const Reals& scale) {
        int first[3];
        Real shares[3][2];
        for (int axis = 0; axis < 3; ++axis) {
            const Real depth = (tile.rdata(axis)[n] - lower[axis]) * scale[axis] - 0.5;
            const Real whole = std::floor(depth);
            first[axis] = int(whole);
            shares[axis][1] = depth - whole;
            shares[axis][0] = 1.0 - shares[axis][1];
        }
        const Real amount = tile.rdata(weight)[n];
        for (int k = 0; k < 2; ++k)
            for (int j = 0; j < 2; ++j)
                for (int i = 0; i < 2; ++i)
                    values(first[0] + i, first[1] + j, first[2] + k) +=
                        amount * shares[0][i] * (shares[1][j] * shares[2][k]);
    });
}

bool run() {
    const Box domain(IntVect(0), IntVect(cells - 1));
    const Geometry geometry(domain, RealBox({0, 0, 0}, {1, 1, 1}), 0, {1, 1, 1});
    BoxArray boxes(domain);
    boxes.maxSize(patch);
    const DistributionMapping owners(boxes);
    Container particles(geometry, owners, boxes);
    MultiFab field(boxes, owners, 1, 1);
    std::mt19937_64 bits(1);
    std::uniform_real_distribution<double> uniform;

    for (MFIter at = particles.MakeMFIter(0); at.isValid(); ++at) {
        auto& tile = particles.DefineAndReturnParticleTile(0, at);
        tile.resize(per_cell * at.tilebox().numPts());
        const auto data = tile.getParticleTileData();
        for (int n = 0; n < tile.numParticles(); ++n) {
            data.m_idcpu[n] = SetParticleIDandCPU(Container::ParticleType::NextID(), 0);
            for (int axis = 0; axis < 3; ++axis)
                data.rdata(axis)[n] = (at.tilebox().smallEnd(axis) + patch * uniform(bits)) / cells;
            for (int column = 3; column < 7; ++column) data.rdata(column)[n] = 1.0;
        }
    }

    const Long count = per_cell * domain.numPts();
    std::vector<double> moves, deposits, sorted;
    for (int round = 0; round < rounds; ++round) {
        for (Container::ParIterType at(particles, 0); at.isValid(); ++at)
            for (int axis = 0; axis < 3; ++axis)
                for (auto& x : at.GetStructOfArrays().GetRealData(axis))
                    x += (2 * uniform(bits) - 1) * reach / cells;
        moves.push_back(timed([&] { particles.Redistribute(0, 0, 0, 2); }));
        deposits.push_back(timed([&] { deposit(particles, field); }));
    }
    particles.SortParticlesByCell();
    for (int round = 0; round < rounds; ++round)
        sorted.push_back(timed([&] { deposit(particles, field); }));
    report("redistribute", moves);
    report("deposit", deposits);
    report("sorted", sorted);
    return particles.TotalNumberOfParticles() == count && std::abs(field.sum() - count) < 1e-3;
}

}  // namespace

int main(int, char** argv) {
    start_amrex(argv);
    const bool is_right = run();
    if (!is_right) std::fprintf(stderr, "amrex-particles: particles or weight went missing\n");
    Finalize();
    return is_right ? 0 : 1;
}
