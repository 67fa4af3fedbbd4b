! Custom maps and transfers: the solver's procedures, and the C functions that call them.
! Zones, parts and axes count from 1.
module seamline_callbacks
  use seamline_errors
  use seamline_arrays
  implicit none
  private
  public :: seamline_site, seamline_donor, seamline_map_function, seamline_transfer_subroutine
  public :: seamline_callback_fails, add_map, add_map_table, add_transfer, forget_callbacks, outcome

  !> One item of a link's target. `part` is its axis in a field on all faces or edges.
  type :: seamline_site
    integer :: index(3) = 0, zone = 1, part = 1
  end type

  !> The source of one target item. As declared, it says that there is none.
  type :: seamline_donor
    integer :: index(3) = 0, zone = 1
    !> The source axis that each target axis runs along, negative for backwards.
    integer :: axes(3) = 0
    logical :: none = .true.
  end type

  interface seamline_site
    module procedure new_site
  end interface

  interface seamline_donor
    module procedure new_donor
  end interface

  abstract interface
    function seamline_map_function(site) result(donor)
      import
      type(seamline_site), intent(in) :: site
      type(seamline_donor) :: donor
    end function

    !> Writes one box of the target from the source's values, which lie on the target's indices.
    subroutine seamline_transfer_subroutine(values, target)
      import
      type(seamline_view), intent(in) :: values, target
    end subroutine
  end interface

  !> What C gets as a callback's context. All are kept in a list until the block finishes.
  type :: callback
    procedure(seamline_map_function), pointer, nopass :: map => null()
    procedure(seamline_transfer_subroutine), pointer, nopass :: apply => null()
    type(callback), pointer :: earlier => null()
  end type

  type(callback), pointer, save :: latest => null()
  !> How the callback now running has fared.
  integer(c_int), save :: outcome = seamline_ok

contains

  pure function new_site(index, zone, part) result(site)
    integer, intent(in) :: index(:)
    integer, intent(in), optional :: zone, part
    type(seamline_site) :: site
    site%index = three(index)
    site%zone = given_or(zone, 1)
    site%part = given_or(part, 1)
  end function

  pure function new_donor(index, zone, axes) result(donor)
    integer, intent(in) :: index(:)
    integer, intent(in), optional :: zone, axes(:)
    type(seamline_donor) :: donor
    donor%index = three(index)
    donor%zone = given_or(zone, 1)
    if (present(axes)) donor%axes = three(axes)
    donor%none = .false.
  end function

  elemental type(c_donor) function donor_to_c(donor)
    type(seamline_donor), intent(in) :: donor
    donor_to_c = c_donor(donor%index, donor%zone - 1, donor%axes, flag(donor%none))
  end function

  elemental type(c_site) function site_to_c(site)
    type(seamline_site), intent(in) :: site
    site_to_c = c_site(site%index, site%zone - 1, site%part - 1)
  end function

  !> From inside a map, a transfer or a container's procedure, fails the run with this message once the procedure returns.
  subroutine seamline_callback_fails(text)
    character(*), intent(in) :: text
    outcome = seamline_callback_error(to_c(text))
  end subroutine

  integer(c_int) function call_map(context, count, sites, donors) bind(c, name="")
    type(c_ptr), value :: context
    integer(c_int64_t), value :: count
    type(c_site), intent(in) :: sites(count)
    type(c_donor), intent(inout) :: donors(count)
    type(callback), pointer :: solver
    integer(c_int64_t) :: n
    call c_f_pointer(context, solver)
    outcome = seamline_ok
    do n = 1, count
      donors(n) = donor_to_c(solver%map(new_site(sites(n)%index, sites(n)%zone + 1, sites(n)%part + 1)))
      if (outcome /= seamline_ok) exit
    end do
    call_map = outcome
  end function

  integer(c_int) function call_transfer(context, values, target) bind(c, name="")
    type(c_ptr), value :: context
    type(c_view), intent(in) :: values, target
    type(callback), pointer :: solver
    call c_f_pointer(context, solver)
    outcome = seamline_ok
    call solver%apply(view_from_c(values, [0, 0, 0]), view_from_c(target, [0, 0, 0]))
    call_transfer = outcome
  end function

  subroutine add_callback()
    type(callback), pointer :: added
    allocate (added)
    added%earlier => latest
    latest => added
  end subroutine

  subroutine forget_callbacks()
    type(callback), pointer :: earlier
    do while (associated(latest))
      earlier => latest%earlier
      deallocate (latest)
      latest => earlier
    end do
  end subroutine

  integer(c_int) function add_map(block, name, map) result(status)
    type(c_handle), intent(in) :: block
    character(*), intent(in) :: name
    procedure(seamline_map_function) :: map
    call add_callback()
    latest%map => map
    status = seamline_map(block, to_c(name), c_funloc(call_map), c_loc(latest))
  end function

  integer(c_int) function add_transfer(block, name, apply) result(status)
    type(c_handle), intent(in) :: block
    character(*), intent(in) :: name
    procedure(seamline_transfer_subroutine) :: apply
    call add_callback()
    latest%apply => apply
    status = seamline_transfer(block, to_c(name), any_type, any_type, c_funloc(call_transfer), c_loc(latest))
  end function

  subroutine add_map_table(block, name, sites, donors, stat, errmsg)
    type(c_handle), intent(in) :: block
    character(*), intent(in) :: name
    type(seamline_site), intent(in) :: sites(:)
    type(seamline_donor), intent(in) :: donors(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (size(sites) /= size(donors)) then
      call report(seamline_bad_argument, 'map `' // trim(name) // '` has ' // decimal(size(sites)) // &
        ' sites, but ' // decimal(size(donors)) // ' donors', stat, errmsg)
    else
      call check(seamline_map_table(block, to_c(name), size(sites, kind=c_int64_t), &
        site_to_c(sites), donor_to_c(donors)), stat, errmsg)
    end if
  end subroutine
end module
