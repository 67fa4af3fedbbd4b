! The declarations of those arguments that field_option_names.inc lists.
    integer, intent(in), optional :: ghosts, ghosts_per_axis(:), components, extra_shape(:)
    integer, intent(in), optional :: centring, axis, positive, pad_rows, side, extensive
    character(*), intent(in), optional :: units, groups, mask, areas
    logical, intent(in), optional :: aligned, flux, read_only, density, rollback
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
