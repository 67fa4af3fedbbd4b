// What the C++ interface shares: errors as exceptions, the types of values, owned handles, and
// lists that make their items on demand. Include seamline.hpp, not this.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <exception>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "../seamline.h"

namespace seamline {

namespace detail {
// A destructor cannot ask which exception is unwinding, so a living Error leaves its text here.
inline thread_local std::weak_ptr<const std::string> living_error;
// Finishing frees every handle, which their owners must then not do again.
inline std::atomic<bool> has_finished{false};
}  // namespace detail

// What every call throws.
class Error : public std::runtime_error {
public:
    Error(seamline_status status, const std::string &message)
        : std::runtime_error(message),
          status_(status),
          text_(std::make_shared<const std::string>(message)) {
        detail::living_error = text_;
    }

    // The kind of error, such as SEAMLINE_BAD_HANDLE.
    seamline_status status() const noexcept { return status_; }

private:
    seamline_status status_;
    std::shared_ptr<const std::string> text_;
};

// The code of the type T, which is double, float, or an integer like int64_t, int32_t or uint8_t.
template <class T>
constexpr seamline_type type_of() {
    using Plain = std::remove_cv_t<T>;
    constexpr bool is_signed = std::is_integral_v<Plain> && std::is_signed_v<Plain>;
    constexpr seamline_type code = std::is_same_v<Plain, double>         ? SEAMLINE_F64
                                   : std::is_same_v<Plain, float>        ? SEAMLINE_F32
                                   : is_signed && sizeof(Plain) == 8     ? SEAMLINE_I64
                                   : is_signed && sizeof(Plain) == 4     ? SEAMLINE_I32
                                   : std::is_same_v<Plain, std::uint8_t> ? SEAMLINE_U8
                                                                         : SEAMLINE_ANY_TYPE;
    static_assert(code != SEAMLINE_ANY_TYPE,
                  "a field holds double, float, int64_t, int32_t or uint8_t");
    return code;
}

namespace detail {

inline void check(seamline_status status) {
    if (status != SEAMLINE_OK) throw Error(status, seamline_last_error());
}

// The value that a call has just returned, unless the call failed.
template <class T>
T checked(T value) {
    check(seamline_last_status());
    return value;
}

// What `call` puts in its last argument.
template <class T, class Call, class... Arguments>
T fetch(Call call, Arguments... arguments) {
    T result{};
    check(call(arguments..., &result));
    return result;
}

[[noreturn]] inline void refuse(const std::string &message) {
    throw Error(SEAMLINE_BAD_ARGUMENT, message);
}

// Copies a list of `least` to `most` entries into a member of a C struct.
template <class From, class To>
void copy_axes(const std::vector<From> &from, To *to, std::size_t least, std::size_t most,
               const char *what) {
    if (from.size() < least || from.size() > most) {
        refuse(std::string(what) + " has " + std::to_string(from.size()) + " entries, but takes " +
               (least == most ? "" : "up to ") + std::to_string(most));
    }
    std::copy(from.begin(), from.end(), to);
}

// Rows as the C interface takes them: one value after the other.
template <class T, std::size_t N>
const T *flat(const std::vector<std::array<T, N>> &rows) {
    return rows.empty() ? nullptr : rows[0].data();
}

// The length of a list, as the C interface takes it.
template <class T>
std::int64_t count(const std::vector<T> &list) {
    return static_cast<std::int64_t>(list.size());
}

// A handle that is freed with its last copy.
template <class Handle, seamline_status (*release)(Handle)>
class Shared {
public:
    Shared() = default;
    explicit Shared(Handle handle)
        : held_(new Handle(handle), [](const Handle *last) {
              if (!has_finished) release(*last);
              delete last;
          }) {}
    // A handle that is freed with its `owner`, which it therefore keeps.
    Shared(Handle handle, const Shared &owner)
        : held_(new Handle(handle), [owner](const Handle *last) { delete last; }) {}

    Handle get() const noexcept { return held_ ? *held_ : Handle{}; }

private:
    std::shared_ptr<const Handle> held_;
};

// A list whose item n is `make(n)`.
template <class Make>
class Lazy {
public:
    struct iterator {
        using iterator_category = std::input_iterator_tag;
        using value_type = std::invoke_result_t<const Make &, std::int64_t>;
        using difference_type = std::int64_t;
        using pointer = void;
        using reference = value_type;

        const Lazy *list;
        std::int64_t number;

        value_type operator*() const { return (*list)[number]; }
        iterator &operator++() { return ++number, *this; }
        bool operator==(const iterator &other) const { return number == other.number; }
        bool operator!=(const iterator &other) const { return number != other.number; }
    };

    Lazy(std::int64_t size, Make make) : size_(size), make_(std::move(make)) {}

    std::int64_t size() const { return size_; }
    auto operator[](std::int64_t number) const { return make_(number); }
    iterator begin() const { return {this, 0}; }
    iterator end() const { return {this, size_}; }

private:
    std::int64_t size_;
    Make make_;
};

// Runs the solver's code for Seamline, which no exception may unwind through.
template <class Body>
seamline_status guarded(Body &&body) noexcept {
    try {
        body();
        return SEAMLINE_OK;
    } catch (const std::exception &error) {
        return seamline_callback_error(error.what());
    } catch (...) {
        return seamline_callback_error("the solver threw something that is no std::exception");
    }
}

}  // namespace detail
}  // namespace seamline
