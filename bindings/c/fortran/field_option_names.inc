! The last arguments of every procedure that makes a field, as they are listed and passed on.
    ghosts, ghosts_per_axis, components, extra_shape, centring, axis, units, positive, aligned, &
    flux, read_only, pad_rows, groups, side, extensive, density, mask, areas, rollback, &
    stat, errmsg &
