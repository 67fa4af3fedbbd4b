// Custom maps and transfers: the C functions that call a solver's lambdas and catch what they throw.
// Include seamline.hpp, not this.
#pragma once

#include <optional>

#include "view.hpp"

namespace seamline {

// One item of a link's target. On all faces or edges, `part` is the axis that it belongs to.
struct Site {
    Index index{};
    int zone = 0;
    int part = 0;
};

// The source of one target item. `axes` are the source axes that the target's run along: 1 for i,
// 2 for j, 3 for k, and negative for backwards. Aligned, face and edge fields need them.
struct Donor {
    Index index{};
    int zone = 0;
    Index axes{};
};

namespace detail {

inline seamline_site raw_site(const Site &site) {
    return {{site.index[0], site.index[1], site.index[2]}, site.zone, site.part};
}

inline seamline_donor raw_donor(const Donor &donor) {
    const auto &[index, zone, axes] = donor;
    return {{index[0], index[1], index[2]}, zone, {axes[0], axes[1], axes[2]}, 0};
}

template <class Function>
seamline_status call_map(void *function, std::int64_t count, const seamline_site *sites,
                         seamline_donor *donors) noexcept {
    return guarded([&] {
        for (std::int64_t n = 0; n < count; ++n) {
            const int *at = sites[n].index;
            const Site site{{at[0], at[1], at[2]}, sites[n].zone, sites[n].part};
            const std::optional<Donor> donor = (*static_cast<Function *>(function))(site);
            if (donor) donors[n] = raw_donor(*donor);
        }
    });
}

template <class Source, class Target, class Function>
seamline_status call_transfer(void *function, const seamline_view *values,
                              const seamline_view *target) noexcept {
    return guarded([&] {
        (*static_cast<Function *>(function))(View<const Source>(*values), View<Target>(*target));
    });
}

}  // namespace detail
}  // namespace seamline
