! What a block declares on top of its grids: hierarchies, flux registers, particles and containers.

#define CLUSTERING max_patch, buffer, blocking, efficiency, stat, errmsg

  !> A hierarchy whose level 0 starts as `base`. Each of the ratios allows one more level.
  function hierarchy_of_ratios(self, base, ratios, CLUSTERING) result(made)
    class(seamline_block), intent(in) :: self
    type(seamline_grid), intent(in) :: base
    integer, intent(in) :: ratios(:)
    integer, intent(in), optional :: max_patch, buffer, blocking
    real(c_double), intent(in), optional :: efficiency
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_hierarchy) :: made
    made = make_hierarchy(self%handle, base, reshape(ratios, [1, size(ratios)]), &
      CLUSTERING)
  end function

  !> The same with `ratios(axis, level)`.
  function hierarchy_per_axis(self, base, ratios, CLUSTERING) result(made)
    class(seamline_block), intent(in) :: self
    type(seamline_grid), intent(in) :: base
    integer, intent(in) :: ratios(:, :)
    integer, intent(in), optional :: max_patch, buffer, blocking
    real(c_double), intent(in), optional :: efficiency
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_hierarchy) :: made
    made = make_hierarchy(self%handle, base, ratios, CLUSTERING)
  end function

#undef CLUSTERING

  !> A register for the fluxes of `field`, which lies in the cells of a hierarchy.
  function flux_register(self, name, field, stat, errmsg) result(made)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    type(seamline_field), intent(in) :: field
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_flux_register) :: made
    made = make_flux_register(self%handle, name, field, stat, errmsg)
  end function

  !> A set with no particles yet. Its `attributes`, such as 'weight,vx,vy', are real64 unless they have
  !> `types`. `aligned` names those that are vectors along the index axes: 'vx,vy;bx,by'.
  function particles(self, name, grid, attributes, types, positions, aligned, stat, errmsg) result(made)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    class(seamline_grid), intent(in) :: grid
    character(*), intent(in), optional :: attributes, aligned
    integer, intent(in), optional :: types(:), positions
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_particles) :: made
    made = make_particles(self%handle, name, grid, attributes, types, positions, aligned, stat, errmsg)
  end function

  !> A copy of `mold` on each of this rank's patches, with `ghosts` on each axis. `fixed` promises that
  !> the size of a region never changes.
  function containers(self, name, grid, mold, ghosts, fixed, rollback, stat, errmsg) result(made)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    class(seamline_grid), intent(in) :: grid
    class(seamline_container), intent(in) :: mold
    integer, intent(in), optional :: ghosts(:)
    logical, intent(in), optional :: fixed, rollback
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_containers) :: made
    made = make_containers(self%handle, name, grid, mold, ghosts, fixed, rollback, stat, errmsg)
  end function
