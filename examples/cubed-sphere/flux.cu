// The fluxes of flux.rs for the GPU, operation for operation, so that both give the same bits.

double flux(double flow, const double* h, int face) {
    const bool is_forward = flow > 0;
    const double far = h[is_forward ? 0 : 3], up = h[is_forward ? 1 : 2], down = h[is_forward ? 2 : 1];
    const auto is_seam = [](int face) { return face == 0 || face == CELLS; };
    if (is_seam(face)) return flow * (1.5 * up - 0.5 * far);
    if (is_seam(is_forward ? face - 1 : face + 1)) return flow * (0.5 * (up + down));
    return flow * ((5 * up + 2 * down - far) / 6);
}

template <class Field>
double inflow(const Field& h, const Field& stream, int i, int j) {
    const double sw = stream(i, j), se = stream(i + 1, j), nw = stream(i, j + 1), ne = stream(i + 1, j + 1);
    const double row[] = {h(i - 2, j), h(i - 1, j), h(i, j), h(i + 1, j), h(i + 2, j)};
    const double column[] = {h(i, j - 2), h(i, j - 1), h(i, j), h(i, j + 1), h(i, j + 2)};
    const double along_i = flux(nw - sw, row, i) - flux(ne - se, row + 1, i + 1);
    const double along_j = flux(sw - se, column, j) - flux(nw - ne, column + 1, j + 1);
    return along_i + along_j;
}
