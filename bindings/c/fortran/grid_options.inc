! The declarations of the arguments that every kind of grid takes, and of the result.
    logical, intent(in), optional :: periodic(:)
    integer, intent(in), optional :: max_patch, max_patch_shape(:)
    type(seamline_patch), intent(in), optional :: patches(:)
    procedure(seamline_weight_function), optional :: weight
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_grid) :: grid
