! How the indices of a finer level differ from C's. C refines about index 0, so that cells from 1
! would become cells from 2. On an axis with no cell below 1, Fortran refines about index 1.
module seamline_numbering
  use seamline_c_calls
  use seamline_c_hierarchies
  implicit none
  private
  public :: level_shift, level_shifts, shifted

contains

  !> What to add to C's indices on a grid with this outline. It is 0 unless that is a finer level.
  function level_shift(grid, info) result(shift)
    type(c_handle), intent(in) :: grid
    type(c_grid_info), intent(in) :: info
    integer :: shift(3)
    shift = 0
    if (any(info%refinement > 1)) shift = origin(grid, info) * (1 - info%refinement)
  end function

  !> The same for each level that a hierarchy may have, from level 0 up to `finest`.
  function level_shifts(hierarchy, info, finest) result(shifts)
    type(c_handle), intent(in) :: hierarchy
    type(c_grid_info), intent(in) :: info
    integer, intent(in) :: finest
    integer :: shifts(3, 0:finest), fixed(3), refinement(3), ratio(3), level
    shifts = 0
    fixed = origin(hierarchy, info)
    refinement = 1
    do level = 1, finest
      if (seamline_level_ratio(hierarchy, level - 1, ratio) /= seamline_ok) return
      refinement = refinement * ratio
      shifts(:, level) = fixed * (1 - refinement)
    end do
  end function

  pure type(c_region) function shifted(cells, shift)
    type(c_region), intent(in) :: cells
    integer, intent(in) :: shift(3)
    shifted = c_region(cells%lo + shift, cells%hi + shift)
  end function

  !> The index about which each axis is refined. Every level gives the same answer.
  function origin(grid, info)
    type(c_handle), intent(in) :: grid
    type(c_grid_info), intent(in) :: info
    integer :: origin(3)
    integer(c_int64_t) :: n
    type(c_zone) :: zone
    origin = 1
    do n = 0, info%zone_count - 1
      if (seamline_grid_zone(grid, n, zone) /= seamline_ok) return
      where (zone%cells%lo < 1) origin = 0
    end do
  end function
end module
