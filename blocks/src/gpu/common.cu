// What all of Seamline's kernels share. Each structure here has a twin in Rust.
namespace seamline {

constexpr int THREADS = 256;

// One array of a storage. Distances are in values.
struct Array {
    char* first;
    long long strides[6];
    int lo[3];
    unsigned extents[3];
};

struct Table {
    char* first;
    const Array* arrays;

    template <class T>
    T* base(unsigned number) const {
        return (T*)(arrays ? (char*)__ldg((const long long*)&arrays[number].first) : first);
    }
};

// Divides numbers whose product with the divisor is below 2^31, with one multiplication.
struct Divisor {
    unsigned count;
    // 2^31 / count, rounded up.
    unsigned inverse;

    // Gives the remainder, and leaves the quotient in `n`.
    unsigned split(unsigned& n) const {
        const unsigned quotient = __umulhi(2 * n, inverse), remainder = n - quotient * count;
        n = quotient;
        return remainder;
    }
};

template <class A, class B>
struct Same {
    static constexpr bool value = false;
};
template <class A>
struct Same<A, A> {
    static constexpr bool value = true;
};

// The sum, which wraps round for integers.
template <class T>
T plus(T a, T b) {
    if constexpr (Same<T, double>::value || Same<T, float>::value) return a + b;
    else return T((unsigned long long)a + (unsigned long long)b);
}

}  // namespace seamline
