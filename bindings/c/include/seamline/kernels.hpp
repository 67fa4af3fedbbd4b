// Loops on the GPU: a body of CUDA C, and the arguments that it knows by name.
// Include seamline.hpp, not this.
#pragma once

#include "field.hpp"

namespace seamline {

// CUDA C, and where it is written, for the compiler's messages. The builtins are what C++20's
// std::source_location is made of.
struct Cuda {
    Cuda(const char *code, const char *in = __builtin_FILE(), int from = __builtin_LINE())
        : text(code), file(in), line(from) {}
    Cuda(std::string code, const char *in = __builtin_FILE(), int from = __builtin_LINE())
        : text(std::move(code)), file(in), line(from) {}
    Cuda(const seamline_cuda &code) : Cuda(code.text, code.file, code.line) {}

    seamline_cuda raw() const { return {text.c_str(), file, line}; }

    std::string text;
    const char *file;
    int line;
};

// Something that a body knows by a name.
class Argument {
public:
    // A field on the GPU, as `name(i, j, k, component)` with one index for each axis that it has.
    // The first one gives the items to loop over.
    static Argument read(std::string name, const AnyField &field) {
        return {std::move(name), field, SEAMLINE_READ};
    }
    static Argument write(std::string name, const AnyField &field) {
        return {std::move(name), field, SEAMLINE_WRITE};
    }
    static Argument overwrite(std::string name, const AnyField &field) {
        return {std::move(name), field, SEAMLINE_OVERWRITE};
    }

    // A number that is passed at each launch, as a double, a long long or a bool.
    template <class T>
    static Argument value(std::string name, T number) {
        static_assert(std::is_arithmetic_v<T>, "a kernel takes numbers and flags");
        constexpr seamline_kind whole = std::is_same_v<T, bool> ? SEAMLINE_FLAG : SEAMLINE_INTEGER;
        Argument made(std::move(name), std::is_floating_point_v<T> ? SEAMLINE_REAL : whole);
        if constexpr (std::is_floating_point_v<T>) {
            made.raw_.real = static_cast<double>(number);
        } else {
            made.raw_.integer = static_cast<std::int64_t>(number);
        }
        return made;
    }

    // One that is compiled in, so that the branches that it rules out cost nothing.
    template <class T>
    static Argument option(std::string name, T number) {
        Argument made = value(std::move(name), number);
        made.raw_.option = 1;
        return made;
    }

    // For Block::reduce: the sum, the least or the greatest of the terms given to `name.add(x)`.
    static Argument sum(std::string name) { return {std::move(name), SEAMLINE_SUM}; }
    static Argument min(std::string name) { return {std::move(name), SEAMLINE_MIN}; }
    static Argument max(std::string name) { return {std::move(name), SEAMLINE_MAX}; }

    // Code that goes before the body, such as functions. It sees the options.
    static Argument prelude(Cuda code) {
        Argument made("", SEAMLINE_PRELUDE);
        made.code_ = std::move(code);
        return made;
    }

    bool is_reduction() const {
        return raw_.kind == SEAMLINE_SUM || raw_.kind == SEAMLINE_MIN || raw_.kind == SEAMLINE_MAX;
    }

    // It points into this argument.
    seamline_argument raw() const {
        seamline_argument raw = raw_;
        raw.name = name_.c_str();
        raw.field = field_.handle();
        if (code_) raw.code = code_->raw();
        return raw;
    }

private:
    Argument(std::string name, seamline_kind kind) : name_(std::move(name)) { raw_.kind = kind; }
    Argument(std::string name, const AnyField &field, seamline_access access)
        : Argument(std::move(name), SEAMLINE_FIELD) {
        field_ = field;
        raw_.access = access;
    }

    std::string name_;
    AnyField field_;
    std::optional<Cuda> code_;
    seamline_argument raw_{};
};

namespace detail {

template <class Call>
void with_kernel(Call call, const Cuda &body, const std::vector<Argument> &arguments) {
    std::vector<seamline_argument> raw;
    raw.reserve(arguments.size());
    for (const Argument &argument : arguments) raw.push_back(argument.raw());
    check(call(body.raw(), static_cast<std::int64_t>(raw.size()), raw.data()));
}

}  // namespace detail

// Queues `body` for every valid item (i, j, k) of the first field, in one launch for all of this
// rank's patches. It is compiled when it is first met with such arguments.
inline void parallel_for(const Cuda &body, const std::vector<Argument> &arguments) {
    detail::with_kernel(seamline_parallel_for, body, arguments);
}

// Compiles a loop or a reduction without running it. That needs NVRTC, but no GPU, and the fields
// may be on the host.
inline void check_kernel(const Cuda &body, const std::vector<Argument> &arguments) {
    detail::with_kernel(seamline_check_kernel, body, arguments);
}

}  // namespace seamline
