// The time loop as a range. Moving on from a step reports it as taken.
// Include seamline.hpp, not this.
#pragma once

#include <optional>

#include "common.hpp"

namespace seamline {

// One step: its start t, its length dt, and its window and iteration, both counted from 1.
using Step = seamline_step;

// The steps of a run, for one range-for.
class [[nodiscard]] Steps {
public:
    struct Sentinel {};

    struct iterator {
        Steps *steps;

        Step operator*() const { return steps->step_; }
        iterator &operator++() { return steps->next(), *this; }
        bool operator!=(Sentinel) const { return steps->is_running_; }
    };

    iterator begin() { return ++iterator{this}; }
    Sentinel end() const { return {}; }

private:
    friend class Block;
    Steps(seamline_block block, std::optional<double> dt) : block_(block), dt_(dt) {}

    void next() {
        is_running_ = detail::checked(dt_ ? seamline_next_step(block_, *dt_, &step_)
                                          : seamline_next_window(block_, &step_));
    }

    seamline_block block_;
    std::optional<double> dt_;
    Step step_{};
    bool is_running_ = false;
};

}  // namespace seamline
